"""Codex CLI: rollouts in their three layouts, and the index of prompts."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from asyncingest.blocks import remove_blocks
from asyncingest.conversation import Message, RawTime
from asyncingest.sources import content, jsonl
from asyncingest.sources.adapter import Adapter, Home, Item, Session
from asyncingest.sources.parts import Part


class _Passthrough(msgspec.Struct, gc=False):
    content_item_kinds: list[str] | None = None


class _Payload(msgspec.Struct, gc=False):
    """The fields of a message and of `session_meta`. Other payloads reuse the names freely."""

    type: str = ""
    role: str | None = None
    content: str | list[Part] | dict[str, Any] | None = None
    passthrough: _Passthrough | None = msgspec.field(
        default=None, name="internal_chat_message_metadata_passthrough"
    )
    id: str | int | None = None
    session_id: str | int | None = None
    timestamp: RawTime = None
    cwd: str | None = None
    source: Any = None
    subagent_history_start_ordinal: int | None = None


class _Line(_Payload, gc=False):
    """An envelope; in the older layout, the payload itself."""

    payload: _Payload | None = None
    ordinal: int | None = None
    record_type: str = ""


class _Document(msgspec.Struct, gc=False):
    """The oldest layout."""

    session: _Line
    items: list[msgspec.Raw]


class _Prompt(msgspec.Struct, gc=False):
    text: msgspec.Raw
    ts: RawTime = None


_line_decoder = msgspec.json.Decoder(_Line)

_OTHER_LINES = {
    *("event_msg", "turn_context", "compacted", "world_state", "security_risk_score"),
    *("inter_agent_communication", "inter_agent_communication_metadata", "realtime_item"),
    *("token_usage_record", "retained_context"),
    # Without the envelope:
    *("reasoning", "function_call", "function_call_output", "local_shell_call"),
    *("custom_tool_call", "custom_tool_call_output", "web_search_call"),
}
_TEXT_PARTS = ("input_text", "output_text", "text")
_INJECTED_TAGS = ("skill", "heartbeat", r"external_[\w.-]+")
# These make up most of the user role's bytes, so they are told by their two ends, as Codex does.
_WHOLE_PARTS = (
    ("# agents.md instructions", "</instructions>"),
    ("<user_instructions>", "</user_instructions>"),
    ("<environment_context>", "</environment_context>"),
)
_EDGE = 64
_REQUEST = "## My request for Codex:"
_IMAGE_LABEL = r"\s*(<image( [^>]*)?>|</image>)\s*"
_NAME_PREFIX = r"^rollout-\d{4}-\d\d-\d\d(T\d\d-\d\d-\d\d)?-"
_STATED_CWD = r"<environment_context>\s*(?:<cwd>|Current working directory: )([^<\r\n]+)"


def read(item: Item) -> Session:
    session = Session()
    lines: Iterable[tuple[int, _Line]]
    if content.plain_name(item.path).endswith(".json"):
        session.format = "json"
        lines = _document_lines(item, session)
    else:
        lines = jsonl.records(item, session, _line_decoder)
    session.messages = _messages(item, session, lines)
    return session


def _document_lines(item: Item, session: Session) -> Iterator[tuple[int, _Line]]:
    if document := jsonl.document(item, session, msgspec.json.Decoder(_Document)):
        yield 0, document.session
        yield from jsonl.elements(document.items, session, _line_decoder)


def _messages(
    item: Item, session: Session, lines: Iterable[tuple[int, _Line]]
) -> Iterator[Message]:
    headers: list[_Payload] = []
    is_delegated, own_from, time = False, 0, None
    for number, line in lines:
        kind = line.type
        time = line.timestamp or time
        if kind in _OTHER_LINES:
            continue
        payload = line.payload or line
        if payload.type == "message":
            if type(payload.content) is dict or not payload.role:
                session.bad_records += 1
            elif own_from and line.ordinal is not None and line.ordinal < own_from:
                session.dropped["inherited_history"] += 1
            elif payload.role == "assistant":
                if text := "\n".join(filter(None, _texts(payload))):
                    yield Message("assistant", text, number, line.timestamp)
            elif payload.role == "user":
                session.project = session.project or _stated_cwd(payload)
                if is_delegated:
                    session.dropped["agent_prompt"] += 1
                elif text := _typed(payload, session):
                    yield Message("user", text, number, line.timestamp)
        elif kind == "session_meta" or (not kind and line.id and line.timestamp and not headers):
            # A fork repeats its parent's header after its own.
            headers[1:] = [payload]
            if len(headers) == 1:
                session.project = payload.cwd or ""
                session.created_at = payload.timestamp or line.timestamp
                source = payload.source if isinstance(payload.source, dict) else {}
                is_delegated = "subagent" in source or "internal" in source
                own_from = payload.subagent_history_start_ordinal or 0
        elif kind != "response_item" and not line.record_type:
            session.unknown_records += 1
    session.updated_at = time
    _identify(item, session, headers)


def _texts(message: _Payload) -> list[str]:
    """Return one string for each part."""
    if isinstance(message.content, list):
        return [part.text or "" if part.type in _TEXT_PARTS else "" for part in message.content]
    return [message.content] if isinstance(message.content, str) else []


def _typed(message: _Payload, session: Session) -> str:
    texts = _texts(message)
    kinds = message.passthrough and message.passthrough.content_item_kinds
    if not kinds or len(kinds) != len(texts):
        kinds = [""] * len(texts)
    typed = [_words(text) for text, kind in zip(texts, kinds, strict=True) if _may_be_typed(kind)]
    words = "\n".join(filter(None, typed))
    if not words and any(texts):
        session.dropped["injected_context"] += 1
    return words


def _may_be_typed(kind: str) -> bool:
    return kind in ("", "unknown") or (kind.startswith("user.") and kind != "user.heartbeat")


def _words(text: str) -> str:
    opening = text[:_EDGE].lstrip().lower()
    if opening.startswith(("#", "<")):
        ending = text[-_EDGE:].rstrip().lower()
        for start, end in _WHOLE_PARTS:
            if opening.startswith(start) and ending.endswith(end):
                return ""
        if re.fullmatch(_IMAGE_LABEL, text):
            return ""
        # An editor puts its context first.
        _, heading, request = f"\n{text}".partition(f"\n{_REQUEST}")
        text = request.strip() if heading else text
    return remove_blocks(text, _INJECTED_TAGS)


def _stated_cwd(message: _Payload) -> str:
    """Find the directory in the older layouts, which name it only to the model."""
    matches = (re.match(_STATED_CWD, text) for text in _texts(message))
    return next((found[1] for found in matches if found), "")


def _identify(item: Item, session: Session, headers: list[_Payload]) -> None:
    name = re.sub(_NAME_PREFIX, "", content.stem(item.path))
    thread = str((headers and (headers[0].id or headers[0].session_id)) or name)
    # A reverted thread goes on in a further file, named `<thread id>_<rollout id>`.
    session.id = name if name.startswith(f"{thread}_") else thread
    # A v19 ledger went by the last enveloped header, and without its `session_id` by the content.
    last = headers[-1] if headers and not isinstance(headers[-1], _Line) else _Payload()
    former = (last.cwd or "", str(last.session_id or session.content_hash))
    if former != (session.project, session.id):
        session.former_ids = (former,)


def _read_history(item: Item) -> Session:
    session = Session(
        project="codex",
        id=item.path,
        record_type="prompt-history",
        skip_reason="prompt_index_covered_by_session_store",
    )
    for _, prompt in jsonl.records(item, session, msgspec.json.Decoder(_Prompt)):
        session.updated_at = prompt.ts
    return session


def _root(home: Home) -> Path:
    return home.settings.codex_dir or home.folder(".codex", "CODEX_HOME")


def _places(home: Home) -> list[Path]:
    root = _root(home)
    folders = [root / "sessions", root / "archived_sessions"]
    # The user may have named a folder of rollouts rather than the one above it.
    return [root] if home.settings.codex_dir and not any(map(os.path.exists, folders)) else folders


def _matches(path: str) -> bool:
    if path.endswith((".jsonl", ".jsonl.zst", ".jsonl.gz")):
        return not path.endswith(("/history.jsonl", "/session_index.jsonl"))
    return path.endswith(".json") and path.rpartition("/")[2].startswith("rollout-")


def _recognises(path: PurePosixPath, head: bytes) -> bool:
    if path.name.startswith("rollout-") and path.suffix == ".json":
        return b'"session"' in head or b'"items"' in head
    return any(
        ("payload" in record and record.get("type") in ("session_meta", "response_item"))
        or record.get("record_type") == "state"
        or ("type" not in record and record.keys() >= {"id", "timestamp", "instructions"})
        for record in jsonl.first_records(head)
    )


ADAPTERS = (
    Adapter(
        name="codex",
        tool="codex",
        places=_places,
        matches=_matches,
        recognises=_recognises,
        read=read,
        better_copies=lambda path: (path[:-4],) if path.endswith(".zst") else (),
    ),
    Adapter(
        name="codex-history",
        tool="codex",
        places=lambda home: [_root(home) / "history.jsonl"],
        matches=lambda path: path.endswith("/history.jsonl"),
        recognises=lambda _, head: any(
            record.keys() == {"session_id", "ts", "text"} for record in jsonl.first_records(head)
        ),
        read=_read_history,
    ),
)
