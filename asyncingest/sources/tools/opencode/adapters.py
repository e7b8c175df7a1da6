"""Where OpenCode keeps sessions. The readers are imported only when there is something to read."""

import os
import re
from collections.abc import AsyncIterator, Iterator
from pathlib import Path, PurePosixPath

from asyncingest.settings import Settings
from asyncingest.sources import content
from asyncingest.sources.adapter import Adapter, Home, Item, Session
from asyncingest.sources.threaded import in_thread
from asyncingest.sources.tools.opencode import stamps

_DATABASE_FILE = r"(?s)(.*/opencode(?:-[^/]*)?\.db)(?:-wal|-shm)?"
_TREE_FILE = (
    r"(?s)(.*/opencode/storage)/(?:project|(?:session|message|part)/[^/]+)/[^/.][^/]*\.json"
    # `session/info` belongs to a still older layout, which OpenCode itself copied into the tree.
    r"|(.*/storage)/(?:session/(?!info/)[^/]+/ses|message/ses_[^/]+/msg|part/msg_[^/]+/prt)_"
    r"[^/]+\.json"
)


def _data_folder(home: Home) -> Path:
    return home.folder(".local/share", "XDG_DATA_HOME") / "opencode"


def _databases(home: Home) -> Iterator[Path]:
    named = home.settings.opencode_db
    if named and not named.is_dir():
        yield named
        return
    folder = named or _data_folder(home)
    yield folder / "opencode.db"
    yield from sorted(folder.glob("opencode-*.db"))
    if not named and home.environ.get("OPENCODE_DB") != ":memory:":
        yield from (folder / path for path in home.variables("OPENCODE_DB"))


def _trees(home: Home) -> Iterator[Path]:
    named = home.settings.opencode_db
    if not named or named.is_dir():
        yield (named or _data_folder(home)) / "storage"


def _database_of(path: str) -> str | None:
    found = re.fullmatch(_DATABASE_FILE, path) if "/opencode" in path else None
    return found[1] if found else None


def _tree_of(path: str) -> str | None:
    found = re.fullmatch(_TREE_FILE, path) if "/storage/" in path else None
    return found[1] or found[2] if found else None


def _is_database(path: PurePosixPath, head: bytes) -> bool:
    if not head.startswith(b"SQLite format 3\0"):
        return False
    named = "opencode" in content.stem(path.name)
    return named or (b"time_created" in head and (b"project_id" in head or b"session_id" in head))


def _list_database(item: Item, _: Settings, since: float | None = None) -> AsyncIterator[Item]:
    from asyncingest.sources.tools.opencode import listing

    return listing.sessions(item, since)


def _read_database(item: Item) -> Session:
    from asyncingest.sources.tools.opencode import tables

    return tables.read(item)


def _list_tree(item: Item, _: Settings) -> AsyncIterator[Item]:
    from asyncingest.sources.tools.opencode import tree

    return in_thread(tree.sessions(item))


def _read_tree(item: Item) -> Session:
    from asyncingest.sources.tools.opencode import tree

    return tree.read(item)


ADAPTERS = (
    Adapter(
        name="opencode",
        tool="opencode",
        places=_databases,
        matches=lambda path: _database_of(path) == path,
        recognises=_is_database,
        read=_read_database,
        split=_list_database,
        split_recent=_list_database,
        stamp=stamps.of_database,
        owner=_database_of,
        edits_in_place=True,
    ),
    Adapter(
        name="opencode-tree",
        tool="opencode",
        places=_trees,
        matches=lambda path: path.endswith("/storage") and os.path.isdir(path),
        recognises=lambda path, head: False,
        read=_read_tree,
        split=_list_tree,
        stamp=stamps.of_tree,
        owner=_tree_of,
        edits_in_place=True,
    ),
)
