"""OMP and Pi, which write the same session files: a header, then a tree of entries."""

import os
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path, PurePath, PurePosixPath
from typing import TYPE_CHECKING

import msgspec

from asyncingest.blocks import remove_blocks
from asyncingest.conversation import Message, RawTime
from asyncingest.sources import content, jsonl
from asyncingest.sources.adapter import Adapter, Home, Item, Session
from asyncingest.sources.parts import Content, prose


class _User(msgspec.Struct, gc=False, tag_field="role", tag="user"):
    content: Content = None
    attribution: str | None = None
    synthetic: bool | None = None


class _Assistant(msgspec.Struct, gc=False, tag_field="role", tag="assistant"):
    content: Content = None


class _ToolResult(msgspec.Struct, gc=False, tag_field="role", tag="toolResult"):
    """Most of a file's bytes. Having no fields, it is skipped rather than decoded."""


_OTHER_ROLES = (
    *("developer", "system", "bashExecution", "pythonExecution", "fileMention", "custom"),
    *("hookMessage", "branchSummary", "compactionSummary"),
)
_OTHER_ENTRIES = {
    *("title", "compaction", "branch_summary", "custom", "custom_message", "session_init"),
    *("model_change", "model_usage", "thinking_level_change", "service_tier_change", "label"),
    *("mode_change", "title_change", "ttsr_injection", "credential_pin", "reset_boundary"),
    "session_info",
}

_Message = _User | _Assistant | _ToolResult
if not TYPE_CHECKING:
    for _role in _OTHER_ROLES:
        _Message |= msgspec.defstruct(_role, [], bases=(_ToolResult,), tag=_role)


class _Entry(msgspec.Struct, gc=False):
    type: str = ""
    timestamp: RawTime = None
    message: _Message | None = None
    id: str | None = None
    cwd: str | None = None


_decoder = msgspec.json.Decoder(_Entry)

_AGENT_DIRS = ("PI_CODING_AGENT_DIR", "OMP_CODING_AGENT_DIR")
# Pi puts these ahead of the typed words. The attribute tells them from a person's own XML.
_INJECTED_TAGS = ('(?:skill|file)(?= name=")',)


def read(item: Item) -> Session:
    name = content.stem(item.path)
    session = Session(id=name)
    session.messages = _messages(item, session)
    if name.partition(".")[0] == "__advisor":
        session.record_type, session.skip_reason = "advisor", "internal_control_plane"
        deque(session.messages, maxlen=0)
    return session


def _messages(item: Item, session: Session) -> Iterator[Message]:
    header = time = None
    for line, entry in jsonl.records(item, session, _decoder):
        time = entry.timestamp or time
        message = entry.message
        if entry.type == "message":
            if type(message) is _Assistant:
                if text := prose(message.content):
                    yield Message("assistant", text, line, entry.timestamp)
            elif type(message) is _User:
                if message.synthetic or message.attribution == "agent":
                    session.dropped["agent_prompt"] += 1
                elif text := prose(message.content):
                    if words := remove_blocks(text, _INJECTED_TAGS):
                        yield Message("user", words, line, entry.timestamp)
                    else:
                        session.dropped["injected_context"] += 1
            elif message is None:
                session.bad_records += 1
        elif entry.type == "session":
            if not header:
                header = entry
                session.id, session.project = entry.id or session.id, entry.cwd or ""
                session.created_at = entry.timestamp
        elif entry.type not in _OTHER_ENTRIES:
            session.unknown_records += 1
    session.updated_at = time
    if not (header and header.id):
        # Subagents' names repeat from one session's folder, named for its time, to the next.
        folder = PurePath(item.path).parent.name
        if re.match(r"\d{4}-\d\d-\d\dT", folder):
            session.id = f"{folder}/{session.id}"
        session.former_ids = ((session.project, session.content_hash),)


def _omp_places(home: Home) -> Iterator[Path]:
    if named := home.settings.omp_sessions:
        yield named
        archive = named.parent / "archive" / "sessions"
        if named.name == "sessions" and os.path.isdir(archive):
            yield archive
        return
    root = home.environ.get("PI_CONFIG_DIR") or ".omp"
    has_profile = home.environ.get("OMP_PROFILE", home.environ.get("PI_PROFILE", ""))
    overrides = _AGENT_DIRS if has_profile in ("", "default") else ()
    # Every profile is read, active or not: each holds sessions of the same person.
    folders = [home.folder(f"{root}/agent", *overrides)]
    folders += sorted((home.path / root).glob("profiles/*/agent"))
    shared = home.folder(".local/share", "XDG_DATA_HOME") / "omp"
    if os.path.isdir(shared):
        folders += [shared, *sorted(shared.glob("profiles/*/"))]
    for folder in folders:
        yield folder / "sessions"
        yield folder / "archive" / "sessions"
    yield from home.variables("PI_CODING_AGENT_SESSION_DIR")


def _pi_places(home: Home) -> Iterator[Path]:
    yield home.folder(".pi/agent", "PI_CODING_AGENT_DIR") / "sessions"
    yield from home.variables("PI_CODING_AGENT_SESSION_DIR")


def _writer(path: PurePosixPath, head: bytes) -> str | None:
    """Name the tool that wrote a file, if either did."""
    first = jsonl.first_records(head)
    if not any(r.get("type") == "session" and ("cwd" in r or "id" in r) for r in first[:3]):
        return None
    for folder in reversed(path.parts):
        if folder in (".omp", ".pi"):
            return folder[1:]
    # Only OMP has a title line, and only Pi calls the model `modelId`.
    return "pi" if first[0].get("type") != "title" and any("modelId" in r for r in first) else "omp"


def _matches(path: str) -> bool:
    return path.endswith((".jsonl", ".jsonl.gz", ".jsonl.zst"))


ADAPTERS = (
    Adapter(
        name="omp",
        tool="omp",
        places=_omp_places,
        matches=_matches,
        recognises=lambda path, head: _writer(path, head) == "omp",
        read=read,
    ),
    Adapter(
        name="pi",
        tool="pi",
        places=_pi_places,
        matches=_matches,
        recognises=lambda path, head: _writer(path, head) == "pi",
        read=read,
    ),
)
