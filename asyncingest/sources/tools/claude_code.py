"""Claude Code: a file for each session and each subagent, with no header."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import msgspec

from asyncingest.blocks import remove_blocks
from asyncingest.conversation import Message, RawTime, Role
from asyncingest.sources import content, jsonl
from asyncingest.sources.adapter import Adapter, Item, Session
from asyncingest.sources.parts import Content, prose


class _Body(msgspec.Struct, gc=False):
    content: Content = None
    model: str | None = None


class _Origin(msgspec.Struct, gc=False):
    kind: str = "human"


class _Attachment(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    prompt: Content = None
    command_mode: str | None = None
    is_meta: bool | None = None
    origin: _Origin | str | None = None


class _Record(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    uuid: str | None = None
    timestamp: RawTime = None
    cwd: str | None = None
    message: _Body | str | None = None
    attachment: _Attachment | None = None
    is_meta: bool | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    team_name: str | None = None
    prompt_source: str | None = None
    origin: _Origin | str | None = None


_decoder = msgspec.json.Decoder(_Record)

_OWN_RECORDS = {
    *("file-history-snapshot", "queue-operation", "permission-mode", "last-prompt", "ai-title"),
    *("custom-title", "agent-name", "worktree-state"),
}
_OTHER_RECORDS = _OWN_RECORDS | {
    *("attachment", "system", "progress", "summary", "mode", "tag", "pr-link", "atis-latch"),
    *("agent-color", "agent-setting", "attribution-snapshot", "content-replacement"),
}
_INJECTED_TAGS = ("tick", "goal", "teammate-message")
_TASK_TRAILER = r"(?<=</task-notification>)\nRead the output file to retrieve the result:.*"
_TYPED = (None, "prompt")
_KEYS = {"sessionId", "message"}


def read(item: Item) -> Session:
    # A subagent's records carry its parent's `sessionId`, so only the name tells files apart.
    session = Session(id=content.stem(item.path))
    session.messages = _messages(item, session)
    return session


def _messages(item: Item, session: Session) -> Iterator[Message]:
    seen: set[str | None] = set()  # Resuming can write earlier records again.
    for line, record in jsonl.records(item, session, _decoder):
        if record.timestamp:
            session.created_at = session.created_at or record.timestamp
            session.updated_at = record.timestamp
        session.project = session.project or record.cwd or ""
        role: Role = "user"
        if record.type in ("user", "assistant"):
            if not isinstance(record.message, _Body) or record.message.content is None:
                session.bad_records += 1
                continue
            if not (text := prose(record.message.content)):
                continue
            if record.type == "assistant":
                role, machine = "assistant", _client_notice(record, record.message, text)
            else:
                machine = _machine_prompt(record)
        elif (queued := record.attachment) and queued.type == "queued_command":
            text, machine = prose(queued.prompt), _machine_prompt(record)
            if queued.is_meta or _is_machine(queued.origin) or queued.command_mode not in _TYPED:
                machine = "injected_context"
        else:
            session.unknown_records += record.type not in _OTHER_RECORDS
            continue
        if machine or not (text := _words(text) if role == "user" else text):
            session.dropped[machine or "injected_context"] += 1
        elif not record.uuid or record.uuid not in seen:
            seen.add(record.uuid)
            yield Message(role, text, line, record.timestamp)


def _client_notice(record: _Record, body: _Body, text: str) -> str:
    # The model `<synthetic>` alone proves nothing: an interrupted answer has it too.
    is_filler = body.model == "<synthetic>" and text in ("No response requested.", "(no content)")
    return "client_notice" if record.is_api_error_message or is_filler else ""


def _machine_prompt(record: _Record) -> str:
    """Name the class of a user record that no person typed."""
    if record.is_compact_summary:
        return "compaction_summary"
    if record.is_meta or record.prompt_source == "system" or _is_machine(record.origin):
        return "injected_context"
    is_teammate = record.team_name and record.prompt_source not in ("typed", "queued")
    return "agent_prompt" if record.is_sidechain or is_teammate else ""


def _is_machine(origin: _Origin | str | None) -> bool:
    return isinstance(origin, _Origin) and origin.kind != "human"


def _words(text: str) -> str:
    """Return what was typed. A slash command counts only if it has arguments."""
    if text.startswith("<task-notification>"):
        text = re.sub(_TASK_TRAILER, "", text)
    if not text.lstrip().startswith(("<command-name>", "<command-message>")):
        return remove_blocks(text, _INJECTED_TAGS)
    before, opening, rest = text.partition("<command-args>")
    if not opening:
        return remove_blocks(text, ("command-name", "command-message"))
    arguments = rest.rsplit("</command-args>", 1)[0].strip()
    name = re.search(r"<command-name>([^<]*)", before)
    return f"{name[1]} {arguments}" if name and arguments else arguments


def _matches(path: str) -> bool:
    if not path.endswith((".jsonl", ".jsonl.gz", ".jsonl.zst")):
        return False
    # A session's own folder also holds workflow journals and tools' output.
    is_aside = "/subagents/" in path or "/tool-results/" in path or "/memory/" in path
    return not is_aside or path.rpartition("/")[2].startswith("agent-")


def _recognises(path: PurePosixPath, head: bytes) -> bool:
    return any(map(_is_ours, jsonl.first_records(head)))


def _is_ours(record: dict[str, Any]) -> bool:
    if "parentUuid" in record:
        return "sessionId" in record or "isSidechain" in record
    kind = str(record.get("type"))
    return (
        kind in _OWN_RECORDS or "leafUuid" in record or (kind == "user" and record.keys() >= _KEYS)
    )


ADAPTERS = (
    Adapter(
        name="claude-code",
        tool="claude-code",
        places=lambda home: [home.folder(".claude", "CLAUDE_CONFIG_DIR") / "projects"],
        matches=_matches,
        recognises=_recognises,
        read=read,
    ),
)
