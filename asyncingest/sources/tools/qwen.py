"""Qwen Code: records shaped like Claude Code's, holding Gemini's parts."""

from collections.abc import Iterator
from pathlib import PurePosixPath

import msgspec

from asyncingest.conversation import Message, RawTime
from asyncingest.sources import content, jsonl
from asyncingest.sources.adapter import Adapter, Item, Session


class _Part(msgspec.Struct, gc=False):
    text: str | None = None
    thought: bool | None = None


class _Body(msgspec.Struct, gc=False):
    parts: list[_Part] = []


class _SystemPayload(msgspec.Struct, gc=False, rename="camel"):
    display_text: str | None = None


class _Record(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    subtype: str | None = None
    session_id: str | None = None
    timestamp: RawTime = None
    cwd: str | None = None
    message: _Body | None = None
    system_payload: _SystemPayload | None = None
    provenance: str | None = None
    is_sidechain: bool | None = None


_decoder = msgspec.json.Decoder(_Record)


def read(item: Item) -> Session:
    session = Session()
    session.messages = _messages(item, session)
    return session


def _messages(item: Item, session: Session) -> Iterator[Message]:
    for line, record in jsonl.records(item, session, _decoder):
        if record.session_id and not session.id:
            # A subagent's records carry its parent's id.
            session.id = content.stem(item.path) if record.is_sidechain else record.session_id
        session.project = session.project or record.cwd or ""
        session.created_at = session.created_at or record.timestamp
        session.updated_at = record.timestamp or session.updated_at
        if record.type == "assistant":
            if text := _prose(record):
                yield Message("assistant", text, line, record.timestamp)
        elif record.type == "user":
            shown = record.system_payload.display_text if record.system_payload else None
            if record.is_sidechain:
                session.dropped["agent_prompt"] += 1
            elif not _is_typed(record):
                session.dropped["injected_context"] += 1
            elif text := _prose(record) if shown is None else shown:
                yield Message("user", text, line, record.timestamp)
        elif record.type not in ("tool_result", "system"):
            session.unknown_records += 1
    session.id = session.id or content.stem(item.path)


def _prose(record: _Record) -> str:
    parts = record.message.parts if record.message else ()
    return "\n".join([part.text for part in parts if part.text and not part.thought])


def _is_typed(record: _Record) -> bool:
    if record.provenance:
        return record.provenance == "real_user"
    return record.subtype in (None, "mid_turn_user_message")


def _matches(path: str) -> bool:
    # `<id>.<kind>.jsonl` is a side file.
    is_chat = "/chats/" in path and content.plain_name(path).endswith(".jsonl")
    return is_chat and "." not in content.stem(path)


def _recognises(path: PurePosixPath, head: bytes) -> bool:
    for record in jsonl.first_records(head):
        message = record.get("message")
        keys = {*record, *message} if isinstance(message, dict) else record.keys()
        if "sessionId" in keys and "uuid" in keys and ("parts" in keys or "systemPayload" in keys):
            return True
    return False


ADAPTERS = (
    Adapter(
        name="qwen",
        tool="qwen",
        places=lambda home: [home.folder(".qwen", "QWEN_RUNTIME_DIR", "QWEN_HOME") / "projects"],
        matches=_matches,
        recognises=_recognises,
        read=read,
    ),
)
