"""Work out a session's visible messages from its rows, which come in any order.

Only references to the rows with prose are kept, so a session of any size takes little memory.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from msgspec.json import Decoder

from asyncingest.conversation import Message, Role
from asyncingest.sources import jsonl
from asyncingest.sources.adapter import Session
from asyncingest.sources.parts import Content, prose

T = TypeVar("T")
Ref = TypeVar("Ref")

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant"}
_OTHER_PARTS = {
    *("reasoning", "tool", "file", "agent", "subtask", "compaction", "step-start", "step-finish"),
    *("snapshot", "patch", "retry"),
}
_MACHINE_ROWS = {
    "synthetic": "injected_context",
    "skill": "injected_context",
    "compaction": "compaction_summary",
}
_OTHER_ROWS = {"system", "shell", "agent-switched", "model-switched", "location-switched", "idle"}


class _Message(msgspec.Struct, gc=False):
    role: str
    time: Any = None
    summary: msgspec.Raw = msgspec.Raw()
    """True on a compaction summary. On a user's message it is a list of diffs."""


class _Part(msgspec.Struct, gc=False):
    type: str
    text: msgspec.Raw = msgspec.Raw(b"null")
    """Decoded only once it is known to be wanted."""
    synthetic: bool | None = None
    ignored: bool | None = None


class _Row(msgspec.Struct, gc=False):
    """The prose of a part, or of a 2.x message."""

    text: str | None = None
    content: Content = None
    time: Any = None


class _Entry(NamedTuple):
    order: tuple[float, str]
    role: Role | None
    time: float
    reason: str = ""
    """The class of machine-written text that it is, if any."""


_MESSAGE, _PART, _ROW = Decoder(_Message), Decoder(_Part), Decoder(_Row)


def number(value: Any) -> float:
    return value if type(value) in (int, float) else 0


def time_field(times: Any, name: str) -> float:
    return number(times.get(name)) if isinstance(times, dict) else 0


class Transcript(Generic[Ref]):
    def __init__(self, session: Session, is_subagent: bool) -> None:
        self._session = session
        self._is_subagent = is_subagent
        self._entries: dict[str, _Entry] = {}
        self._prose: dict[str, list[tuple[str, Ref]]] = defaultdict(list)
        self._latest = number(session.updated_at)

    def add_message(self, message_id: str, created: float, data: bytes) -> None:
        """Add a 1.x message, whose prose is in its parts."""
        role, reason = None, ""
        if message := self._decode(_MESSAGE, data):
            created = created or time_field(message.time, "created")
            self._note_times(created, message.time)
            role = _ROLES.get(message.role)
            self._session.unknown_records += not role
            if role == "assistant" and bytes(message.summary) == b"true":
                reason = "compaction_summary"
        self._entries[message_id] = _Entry((created, message_id), role, created, reason)

    def add_part(
        self, message_id: str, part_id: str, data: bytes, ref: Ref, edited: float = 0
    ) -> None:
        part = self._decode(_PART, data)
        if not part or part.type in _OTHER_PARTS:
            return
        if part.type != "text":
            self._session.unknown_records += 1
        elif part.synthetic or part.ignored:
            self._session.dropped["injected_context"] += 1
        elif (opening := bytes(memoryview(part.text)[:2])) in (b'""', b"nu"):
            return
        elif not opening.startswith(b'"'):
            self._session.bad_records += 1
        else:
            self._prose[message_id].append((part_id, ref))
            self._latest = max(self._latest, edited)

    def add_row(
        self, row_id: str, kind: str, place: float, created: float, data: bytes, ref: Ref
    ) -> None:
        """Add a 2.x message, which holds its own prose."""
        role = _ROLES.get(kind)
        self._entries[row_id] = _Entry((place, row_id), role, created)
        if not (row := self._decode(_ROW, data)):
            return
        self._note_times(created, row.time)
        if role and (row.text or prose(row.content)):
            self._prose[row_id].append((row_id, ref))
        elif kind in _MACHINE_ROWS:
            self._session.dropped[_MACHINE_ROWS[kind]] += 1
        elif not role and kind not in _OTHER_ROWS:
            self._session.unknown_records += 1

    def finish(self, load: Callable[[Ref], bytes]) -> Iterator[Message]:
        """Complete the session's fields, and return messages that *load* their prose when asked."""
        session = self._session
        session.updated_at = self._latest
        visible = []
        ordered = sorted(self._entries.items(), key=lambda pair: pair[1].order)
        for line, (message_id, entry) in enumerate(ordered, 1):
            parts = self._prose.pop(message_id, None)
            if not parts or not entry.role:
                continue
            if entry.reason or (entry.role == "user" and self._is_subagent):
                session.dropped[entry.reason or "agent_prompt"] += 1
            else:
                visible.append((Message(entry.role, "", line, entry.time), sorted(parts)))
        session.bad_records += sum(map(len, self._prose.values()))  # Parts without a message.
        return _loaded(visible, load)

    def _note_times(self, created: float, times: Any) -> None:
        self._latest = max(self._latest, created, time_field(times, "completed"))

    def _decode(self, decoder: Decoder[T], data: bytes) -> T | None:
        self._session.records += 1
        try:
            return jsonl.decode(decoder, data)
        except jsonl.DECODE_ERRORS:
            self._session.bad_records += 1
            return None


def _loaded(
    visible: list[tuple[Message, list[tuple[str, Ref]]]], load: Callable[[Ref], bytes]
) -> Iterator[Message]:
    for blank, parts in visible:
        rows = (jsonl.decode(_ROW, load(ref)) for _, ref in parts)
        text = "\n".join([row.text or prose(row.content) for row in rows])
        yield Message(blank.role, text, blank.line, blank.time)
