"""GitHub Copilot CLI: a log of events, or in its first releases one JSON document."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import msgspec

from asyncingest.conversation import Message, RawTime, Role
from asyncingest.sources import content, jsonl
from asyncingest.sources.adapter import Adapter, Item, Session


class _Context(msgspec.Struct, gc=False):
    cwd: str | None = None


class _Data(msgspec.Struct, gc=False, rename="camel"):
    """The fields of three kinds of event. The many others reuse the names freely."""

    content: Any = None
    source: Any = None
    context: _Context | str | None = None
    session_id: str | None = None
    start_time: RawTime = None
    parent_tool_call_id: str | None = None
    is_autopilot_continuation: bool | None = None
    checkpoint: Any = None


class _Event(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    timestamp: RawTime = None
    data: _Data = msgspec.field(default_factory=_Data)
    agent_id: str | None = None
    checkpoint: Any = None


class _Entry(msgspec.Struct, gc=False):
    type: str
    timestamp: RawTime = None
    text: str | None = None


class _Document(msgspec.Struct, gc=False, rename="camel"):
    timeline: list[msgspec.Raw]
    session_id: str | None = None
    start_time: RawTime = None


_decoder = msgspec.json.Decoder(_Event)

_ROLES: dict[str, Role] = {"user.message": "user", "assistant.message": "assistant"}
_TIMELINE_ROLES: dict[str, Role] = {"user": "user", "copilot": "assistant"}
_EVENT_FAMILIES = (
    *("session.", "assistant.", "tool.", "system.", "subagent.", "permission.", "hook.", "skill."),
    *("abort", "command", "elicitation.", "external_tool.", "user_input.", "model.", "mcp"),
)


def read(item: Item) -> Session:
    name = content.stem(item.path)
    folder = PurePosixPath(item.path.replace("\\", "/")).parent.name
    session = Session(id=folder or name if name == "events" else name)
    session.messages = _messages(item, session)
    return session


def _messages(item: Item, session: Session) -> Iterator[Message]:
    has_started = False
    for line, event in jsonl.records(item, session, _decoder):
        data = event.data
        session.updated_at = event.timestamp or session.updated_at
        if role := _ROLES.get(event.type):
            if not isinstance(data.content, str | None):
                session.bad_records += 1
            elif machine := _machine_class(event, role):
                session.dropped[machine] += 1
            elif data.content:
                yield Message(role, data.content, line, event.timestamp)
        elif event.type == "session.start" and not has_started:
            has_started = True
            session.id = data.session_id or session.id
            session.project = data.context.cwd or "" if isinstance(data.context, _Context) else ""
            session.created_at = data.start_time or event.timestamp
        elif not event.type.startswith(_EVENT_FAMILIES):
            session.unknown_records += 1


def _machine_class(event: _Event, role: Role) -> str:
    data = event.data
    if event.checkpoint is True or data.checkpoint is True:
        return "inherited_history"
    if role == "assistant":
        return ""
    source = data.source if isinstance(data.source, str) else ""
    if event.agent_id or data.parent_tool_call_id or source.startswith("agent-"):
        return "agent_prompt"
    is_injected = data.is_autopilot_continuation or source.startswith(("skill-", "system"))
    is_skill = data.content and data.content.startswith("<skill-context")
    return "injected_context" if is_injected or is_skill else ""


def _read_document(item: Item) -> Session:
    session = Session(id=content.stem(item.path).removeprefix("session_"), format="json")
    messages = []
    if document := jsonl.document(item, session, msgspec.json.Decoder(_Document)):
        session.id, session.created_at = document.session_id or session.id, document.start_time
        for row, entry in jsonl.elements(document.timeline, session, msgspec.json.Decoder(_Entry)):
            session.updated_at = entry.timestamp or session.updated_at
            if entry.text and (role := _TIMELINE_ROLES.get(entry.type)):
                messages.append(Message(role, entry.text, row, entry.timestamp))
    session.messages = messages
    return session


def _matches(path: str) -> bool:
    # A session's folder also holds files that the agent wrote.
    inside = content.plain_name(path).rpartition("/session-state/")[2].split("/")
    return inside[1:] == ["events.jsonl"] or (len(inside) == 1 and inside[0].endswith(".jsonl"))


def _recognises_document(path: PurePosixPath, head: bytes) -> bool:
    if path.name.startswith("session_") and b'"timeline"' in head:
        return True
    return b'"sessionId"' in head and b'"chatMessages"' in head


ADAPTERS = (
    Adapter(
        name="copilot",
        tool="copilot",
        places=lambda home: [home.folder(".copilot", "COPILOT_HOME") / "session-state"],
        matches=_matches,
        recognises=lambda _, head: any(
            "data" in record and record.get("type") in ("session.start", *_ROLES)
            for record in jsonl.first_records(head)
        ),
        read=read,
    ),
    Adapter(
        name="copilot-json",
        tool="copilot",
        places=lambda home: [home.folder(".copilot", "COPILOT_HOME") / "history-session-state"],
        matches=lambda path: path.endswith(".json") and "/session_" in path,
        recognises=_recognises_document,
        read=_read_document,
    ),
)
