"""The JSON files in which OpenCode kept sessions before it had a database."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from typing import Any

import msgspec

from asyncingest.conversation import Message
from asyncingest.errors import SourceError
from asyncingest.sources import content, jsonl
from asyncingest.sources.adapter import Item, Session
from asyncingest.sources.tools.opencode.transcript import Transcript, time_field


class _Header(msgspec.Struct, rename={"parent_id": "parentID"}):
    directory: Any = None
    parent_id: Any = None
    time: Any = None
    worktree: Any = None
    """In a project's file."""


_HEADER = msgspec.json.Decoder(_Header)


class _Folder:
    """A tree on disk. Names within it have forward slashes, and no extension."""

    def __init__(self, root: str) -> None:
        self._root = root

    def names(self, folder: str) -> list[str]:
        with (
            suppress(FileNotFoundError, NotADirectoryError),
            os.scandir(f"{self._root}/{folder}") as entries,
        ):
            return sorted(
                entry.name.removesuffix(".json")
                for entry in entries
                if entry.name[0] != "."
                and (entry.is_file() if entry.name.endswith(".json") else entry.is_dir())
            )
        return []

    def read(self, name: str) -> bytes:
        with suppress(FileNotFoundError, IsADirectoryError):
            file = Item("", f"{self._root}/{name}.json")
            return content.joined(content.chunks(file), content.MAX_RECORD)
        return b""


class _Members:
    """A tree from an archive."""

    def __init__(self, root: str, members: dict[str, bytes]) -> None:
        self._files = {
            name.removeprefix(f"{root}/").removesuffix(".json"): data
            for name, data in members.items()
        }
        self._folders: dict[str, set[str]] = defaultdict(set)
        for name in self._files:
            while "/" in name:
                name, _, last = name.rpartition("/")
                self._folders[name].add(last)

    def names(self, folder: str) -> list[str]:
        return sorted(self._folders.get(folder, ()))

    def read(self, name: str) -> bytes:
        return self._files.get(name, b"")


def sessions(origin: Item) -> Iterator[Item]:
    handle = None if origin.members is None else _Members(origin.path, origin.members)
    tree = handle or _Folder(origin.path)
    parts = [f"{p}/{name}" for p in tree.names("session") for name in tree.names(f"session/{p}")]
    for part in parts:
        yield Item(origin.adapter, origin.path, part, origin.size // len(parts), handle=handle)


def read(item: Item) -> Session:
    tree: _Folder | _Members = item.handle or _Folder(item.path)
    digest = sha256()

    def hashed(name: str) -> bytes:
        data = tree.read(name)
        digest.update(os.fsencode(f"{name}\0{len(data)}\0"))
        digest.update(data)
        return data

    # Ids come from the paths, and the project from `directory`, as in OpenCode's own import.
    project_id, session_id = item.part.split("/")
    session = Session(project=project_id, id=session_id, format="json", records=1)
    if not (header := _header(hashed(f"session/{item.part}"))):
        raise SourceError("wrong_format")
    if header.directory and isinstance(header.directory, str):
        session.project = header.directory
    elif project_id in tree.names("project"):
        project = _header(tree.read(f"project/{project_id}"))
        session.project_path = str(project.worktree or "") if project else ""
    session.created_at = time_field(header.time, "created")
    session.updated_at = time_field(header.time, "updated")

    transcript = Transcript[str](session, is_subagent=bool(header.parent_id))
    for message_id in tree.names(f"message/{session_id}"):
        transcript.add_message(message_id, 0, hashed(f"message/{session_id}/{message_id}"))
        for part_id in tree.names(f"part/{message_id}"):
            name = f"part/{message_id}/{part_id}"
            transcript.add_part(message_id, part_id, hashed(name), name)
    session.content_hash = digest.hexdigest()
    session.messages = _still_there(transcript.finish(tree.read))
    return session


def _header(data: bytes) -> _Header | None:
    with suppress(*jsonl.DECODE_ERRORS):
        return jsonl.decode(_HEADER, data)
    return None


def _still_there(messages: Iterator[Message]) -> Iterator[Message]:
    try:
        yield from messages
    except jsonl.DECODE_ERRORS:
        raise SourceError("source_changed_during_read") from None
