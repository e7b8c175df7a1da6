"""Gemini CLI: a log of changes to a list of messages, or in older releases the list itself."""

import os
import re
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from asyncingest.blocks import remove_blocks
from asyncingest.conversation import Message, RawTime, Role
from asyncingest.errors import SourceError
from asyncingest.keys import digest
from asyncingest.sources import content, jsonl
from asyncingest.sources.adapter import Adapter, Item, Session

# A message is written again as it grows, so it is held until this much text has followed it.
_HELD_CHARACTERS = 8 << 20

_ROLES: dict[str, Role] = {"user": "user", "gemini": "assistant"}
_OTHER_TYPES = {"info", "error", "warning"}

_CONTEXT = "<session_context>"
_SUMMARY_REPLY = "Got it. Thanks for the additional context!"
_MACHINE_OPENINGS = ("I ran the following shell command:\n```", "System: Please continue.")
# Not every text that starts with a slash is a command: "/tmp is full" is a request.
_COMMAND = (
    r"/[\w:-]+|\?\w*|/(?:agents|auth|bug|chat|directory|dir|extensions|hooks|ide|mcp|memory|model"
    r"|restore|resume|settings|skills|stats|theme|tools) [^\n]*"
)


class _Part(msgspec.Struct, gc=False):
    text: str | None = None
    thought: Any = None


_Content = str | _Part | list[str | _Part] | None


class _Record(msgspec.Struct, gc=False, rename="camel"):
    """A message, the session's metadata, or a change to either."""

    id: str | None = None
    type: str | None = None
    timestamp: RawTime = None
    content: _Content = None
    display_content: _Content = None

    session_id: str | None = None
    project_hash: str | None = None
    kind: str | None = None
    start_time: RawTime = None
    last_updated: RawTime = None
    messages: list[msgspec.Raw] | None = None

    change: "_Record | None" = msgspec.field(default=None, name="$set")
    rewind: Any = msgspec.field(default=None, name="$rewindTo")


_decoder = msgspec.json.Decoder(_Record)


def read(item: Item) -> Session:
    is_document = content.plain_name(item.path).endswith(".json")
    session = Session(id=content.stem(item.path), format="json" if is_document else "jsonl")
    records = _document(item, session) if is_document else jsonl.records(item, session, _decoder)
    session.messages = _Replay(item, session).messages(records)
    return session


def _document(item: Item, session: Session) -> Iterator[tuple[int, _Record]]:
    data = content.whole(item, session)
    if not data.strip():
        return
    try:
        record = jsonl.decode(_decoder, data)
    except jsonl.DECODE_ERRORS:
        raise SourceError("wrong_format") from None
    if record.messages is None:
        raise SourceError("wrong_format")
    rows, record.messages = record.messages, []
    session.records = len(rows)
    yield from _decoded(rows, session)
    yield 0, record


def _decoded(rows: list[msgspec.Raw], session: Session) -> Iterator[tuple[int, _Record]]:
    for row, raw in enumerate(rows, 1):
        try:
            yield row, jsonl.decode(_decoder, bytes(raw))
        except jsonl.DECODE_ERRORS:
            session.bad_records += 1


class _Replay:
    """Applies the changes that complete a message, but none that would withdraw one."""

    def __init__(self, item: Item, session: Session) -> None:
        self._item, self._session = item, session
        self._held: OrderedDict[str | int, Message] = OrderedDict()
        self._held_size = 0
        self._ids: set[str | int] = set()
        self._texts: set[int] = set()
        self._context = ""
        self._is_identified = self._is_subagent = False

    def messages(self, records: Iterator[tuple[int, _Record]]) -> Iterator[Message]:
        for line, record in records:
            if record.type:
                self._add(line, record)
            elif record.change or record.session_id or record.messages is not None:
                self._merge(line, record.change or record)
            elif record.rewind is None:
                self._session.unknown_records += 1
            while self._held_size > _HELD_CHARACTERS and len(self._held) > 1:
                yield from self._release()
        while self._held:
            yield from self._release()
        self._session.project = self._session.project_path = self._project_root()

    def _release(self) -> Iterator[Message]:
        _, message = self._held.popitem(last=False)
        self._held_size -= len(message.text)
        if message.text and message.role == "user" and self._is_subagent:
            self._session.dropped["agent_prompt"] += 1
        elif message.text:
            yield message

    def _merge(self, line: int, facts: _Record) -> None:
        session = self._session
        if facts.session_id and not self._is_identified:
            session.id, self._is_identified = facts.session_id, True
        if facts.project_hash and not session.project_key:
            # Only a hash may go to the ledger as it is.
            is_hash = re.fullmatch("[0-9a-f]{64}", facts.project_hash)
            session.project_key = facts.project_hash if is_hash else digest(facts.project_hash)
        session.created_at = session.created_at or facts.start_time
        session.updated_at = facts.last_updated or session.updated_at
        self._is_subagent |= facts.kind == "subagent"
        # A resume, rewind or compression writes the list again, the last under new ids.
        fresh = [
            message
            for _, message in _decoded(facts.messages or [], session)
            if hash((message.type, _text(message.content))) not in self._texts
            and not self._is_complete(message.id)
        ]
        for message in fresh:
            if _text(message.content) == _SUMMARY_REPLY:
                session.dropped["compaction_summary"] += 1
            else:
                self._add(line, message)

    def _is_complete(self, key: str | None) -> bool:
        return key in self._ids and (key not in self._held or bool(self._held[key or ""].text))

    def _add(self, line: int, record: _Record) -> None:
        session = self._session
        if not (role := _ROLES.get(record.type or "")):
            session.unknown_records += record.type not in _OTHER_TYPES
            return
        key = record.id or len(self._ids)
        sent = _text(record.content)
        text = _text(record.display_content) or sent
        self._texts.update((hash((record.type, sent)), hash((record.type, text))))
        if role == "user" and text:
            text = self._typed(text, is_new=key not in self._ids)
        if key not in self._ids:
            self._ids.add(key)
            self._held[key] = Message(role, "", line, record.timestamp)
            session.updated_at = record.timestamp or session.updated_at
        if text and (message := self._held.get(key)):
            self._held_size += len(text) - len(message.text)
            message.text, message.line = text, message.line if message.text else line

    def _typed(self, text: str, is_new: bool) -> str:
        if text.startswith(_CONTEXT):
            self._context = self._context or text
            words = remove_blocks(text, ("session_context",))
            words, reason = "" if words is text else words, "injected_context"
        elif re.fullmatch(_COMMAND, text):
            words, reason = "", "command"
        elif _is_summary(text):
            words, reason = "", "compaction_summary"
        else:
            words = remove_blocks(text, ("system_note", "hook_context"))
            words, reason = "" if text.startswith(_MACHINE_OPENINGS) else words, "injected_context"
        if not words and is_new:
            self._session.dropped[reason] += 1
        return words

    def _project_root(self) -> str:
        """Find the project's path, for exclusions: in a file beside the chats, or the context."""
        folder, chats, _ = self._item.path.replace(os.sep, "/").rpartition("/chats/")
        if chats and not self._item.archive and os.path.isfile(file := f"{folder}/.project_root"):
            with suppress(FileNotFoundError):
                return Path(file).read_text("utf-8-sig", "replace").strip()
        named = re.findall(r"(?m)(?:^ *- |: )((?:/|\w:\\).*)", self._context)
        return next((path for path in named if digest(path) == self._session.project_key), "")


def _is_summary(text: str) -> bool:
    opens = text.lstrip().startswith(("<scratchpad>", "<state_snapshot>"))
    return opens and text.rstrip().endswith("_snapshot>")


def _text(value: _Content) -> str:
    if isinstance(value, str):
        return value
    parts = value if isinstance(value, list) else [value]
    texts = (p if isinstance(p, str) else p and not p.thought and p.text for p in parts)
    return "\n".join([text for text in texts if isinstance(text, str) and text])


def _matches(path: str) -> bool:
    return "/chats/" in path and content.plain_name(path).endswith((".jsonl", ".json"))


def _recognises(path: PurePosixPath, head: bytes) -> bool:
    # With its keys sorted, an older file names its project only after all of its messages.
    if path.name.startswith("session-"):
        return bool(re.search(rb'"projectHash"\s*:|"type"\s*:\s*"gemini"', head))
    return bool(re.search(rb'"projectHash"\s*:', head[:1024]))


ADAPTERS = (
    Adapter(
        name="gemini",
        tool="gemini",
        places=lambda home: [home.folder("", "GEMINI_CLI_HOME") / ".gemini" / "tmp"],
        matches=_matches,
        recognises=_recognises,
        read=read,
        edits_in_place=True,
    ),
)
