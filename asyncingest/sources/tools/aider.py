"""Aider's chat history: one Markdown file in each project, with a source for each run."""

import os
import re
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path, PurePosixPath

import msgspec

from asyncingest.errors import SourceError
from asyncingest.keys import folder_name_key
from asyncingest.settings import Settings
from asyncingest.sources import content, jsonl
from asyncingest.sources.adapter import Adapter, Home, Item, Session
from asyncingest.sources.threaded import in_thread

_NAME = ".aider.chat.history.md"
_HEADER = b"# aider chat started at "
_HEADER_LINE = rb"(?:\xef\xbb\xbf)?%b(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)\s*" % _HEADER

# Every run makes this search, so it goes far only where Aider has left its own folder.
_SEARCH_DEPTH = 4
_SEARCH_ENTRIES = 10_000
_GLANCE_ENTRIES = 500
_NOT_PROJECTS = {"node_modules", "venv", "AppData", "Applications", "Library", "Music", "Pictures"}
_GUARDED = {"Desktop", "Documents", "Downloads"}  # macOS asks the user before it lists these.


def _runs(history: Item) -> Iterator[Item]:
    """Yield each run, named by its start. Its data is its first line's number, and its text."""
    seen: Counter[str] = Counter()
    start, first_line, text = "", 1, bytearray()

    def run() -> Item:
        seen[start] += 1
        part = f"{start}#{seen[start]}"
        if len(text) > content.MAX_RECORD:
            return Item(history.adapter, history.path, part, error="too_large")
        data = msgspec.msgpack.encode((first_line, text))
        return Item(history.adapter, history.path, part, len(text), data=data)

    for number, piece in _pieces(history):
        if header := re.fullmatch(_HEADER_LINE, piece.partition(b"\n")[0]):
            if start or re.search(rb"(?m)^#### ", text):
                yield run()
            start, first_line = (header[1] + b"T" + header[2]).decode(), number
            text.clear()
        if len(text) <= content.MAX_RECORD:
            text += piece
    if start or re.search(rb"(?m)^#### ", text):
        yield run()
    elif text.strip(b"\xef\xbb\xbf \t\r\n"):
        raise SourceError("wrong_format")


def _pieces(history: Item) -> Iterator[tuple[int, bytes]]:
    """Yield the text in pieces, each with its first line's number. Every header starts one."""
    number = 1
    for block in jsonl.lines(history, Session()):
        text, start = b"".join(block), 0
        headers = (text.rfind(b"\n", 0, found.start()) + 1 for found in re.finditer(_HEADER, text))
        for end in (*headers, len(text)):
            yield number, text[start:end]
            number += text.count(b"\n", start, end)
            start = end


def _split(history: Item, _: Settings) -> AsyncIterator[Item]:
    return in_thread(_runs(history))


def read(item: Item) -> Session:
    from asyncingest.sources.tools import aider_turns

    first_line, data = msgspec.msgpack.decode(item.data or b"")
    # The next run begins with a blank line, which must not change this one.
    data = data.rstrip(b"\r\n")
    start = item.part.partition("#")[0]
    folder = item.path.replace(os.sep, "/").rpartition("/")[0]
    # An archive made from inside a project is most likely named after it.
    name = PurePosixPath(folder).name or Path(item.archive).name.partition(".")[0]
    session = Session(
        project=name,
        project_key=folder_name_key(name),  # The rest of the path differs in each copy.
        project_path=f"/{folder}" if item.archive else os.path.dirname(item.path),
        id=item.part.removesuffix("#1") or "undated",
        content_hash=sha256(data).hexdigest(),
        created_at=start,
        updated_at=start,
        format="markdown",
    )
    session.messages = aider_turns.messages(data, first_line, session)
    return session


def _places(home: Home) -> Iterator[Path]:
    yield from home.variables("AIDER_CHAT_HISTORY_FILE")
    yield home.path / _NAME
    if not home.settings.only or "aider" in home.settings.only:
        is_thorough = bool(home.settings.home) or os.path.isdir(home.path / ".aider")
        yield from sorted(map(Path, _search(str(home.path), is_thorough)))


def _search(home: str, is_thorough: bool) -> Iterator[str]:
    """Look in the folders nearest to *home*, but not inside a repository: Aider uses its root."""
    budget = _SEARCH_ENTRIES if is_thorough else _GLANCE_ENTRIES
    skipped = _NOT_PROJECTS if is_thorough else _NOT_PROJECTS | _GUARDED
    folders = deque([(home, 1)])
    while folders and budget:
        folder, depth = folders.popleft()
        with suppress(OSError), os.scandir(folder) as listing:
            # One crowded folder must not use up the search.
            entries = list(islice(listing, min(budget, _SEARCH_ENTRIES // 5)))
            budget -= len(entries)
            names = (e.name for e in entries if e.is_dir(follow_symlinks=False))
            for name in sorted(n for n in names if n[0] != "." and n not in skipped):
                path = os.path.join(folder, name)
                if os.access(history := os.path.join(path, _NAME), os.F_OK):
                    yield history
                if depth < _SEARCH_DEPTH and not os.access(os.path.join(path, ".git"), os.F_OK):
                    folders.append((path, depth + 1))


def _recognises(path: PurePosixPath, head: bytes) -> bool:
    is_named = content.plain_name(path.name) == _NAME
    return is_named or head.lstrip(b"\xef\xbb\xbf \r\n").startswith(_HEADER)


ADAPTERS = (
    Adapter(
        name="aider",
        tool="aider",
        places=_places,
        matches=lambda path: path.endswith(f"/{_NAME}"),
        recognises=_recognises,
        read=read,
        split=_split,
    ),
)
