"""Open an OpenCode database without writing to it, wherever it lies."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from asyncingest.errors import SourceError
from asyncingest.sources import content
from asyncingest.sources.tools.opencode import stamps
from asyncingest.stamps import Stamp

LOCK_SECONDS = 1.5
_SPARE_SECONDS = 0.2

# The table of each schema's sessions, and the tables of their rows.
SCHEMAS = {"session": ("message", "part"), "session_v2": ("session_message",)}

_CODES = {
    sqlite3.SQLITE_BUSY: "database_locked",
    sqlite3.SQLITE_LOCKED: "database_locked",
    sqlite3.SQLITE_PROTOCOL: "database_locked",
    sqlite3.SQLITE_NOTADB: "wrong_format",
    sqlite3.SQLITE_ERROR: "wrong_format",  # A column is missing.
    sqlite3.SQLITE_CORRUPT: "corrupt",
    sqlite3.SQLITE_TOOBIG: "too_large",
    sqlite3.SQLITE_NOMEM: "too_large",
}


class Database(sqlite3.Connection):
    """A read-only connection that gives text as bytes, since a row need not be UTF-8."""

    path = ""
    stamp: Stamp = ()
    is_unlocked = False
    schemas: tuple[str, ...] = ()
    part_columns: frozenset[str] = frozenset()

    def prepare(self) -> None:
        """Learn which schemas are here. This is the first access to the file."""
        self.text_factory = bytes
        self.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 2 * content.MAX_RECORD)
        self.execute("PRAGMA temp_store = MEMORY")  # Nothing unredacted may spill to disk.
        tables = self.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        names = {text(name) for (name,) in tables}
        self.schemas = tuple(top for top, rest in SCHEMAS.items() if names >= {top, *rest})
        if names and not self.schemas:
            raise SourceError("wrong_format")
        columns = self.execute("PRAGMA table_info(part)")
        self.part_columns = frozenset(text(column[1]) for column in columns)

    @contextmanager
    def checked(self) -> Iterator[None]:
        """Name any failure, and without locks make sure that nobody wrote meanwhile."""
        try:
            with errors_named():
                yield
        finally:
            if self.is_unlocked and stamps.of_database(self.path) != self.stamp:
                raise SourceError("source_changed_during_read")


def text(value: object) -> str:
    """Return a column's value as text, whatever SQLite let be stored there."""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value or "")


@contextmanager
def errors_named() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise SourceError(_CODES.get(_primary_code(error), "unreadable")) from None


def connect(path: str) -> Database:
    stamp = stamps.of_database(path)
    with errors_named():
        try:
            database = _connect(path, "")
        except sqlite3.Error as error:
            if _primary_code(error) not in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
                raise
            database = _connect_unlocked(path, has_log=bool(stamp[4]))
    database.path, database.stamp = path, stamp
    return database


def _connect_unlocked(path: str, has_log: bool) -> Database:
    """In a read-only folder, SQLite cannot make the file that holds its locks and log index."""
    real = os.path.realpath(path)
    if not os.access(real, os.R_OK) or (has_log and not os.access(f"{real}-wal", os.R_OK)):
        raise SourceError("permission_denied" if os.path.exists(real) else "unreadable")
    if has_log:
        # `immutable` would miss the log's commits. Exclusive mode indexes them in memory.
        no_locks = "&vfs=win32-none" if os.name == "nt" else "&vfs=unix-none"
        database = _connect(path, no_locks, "PRAGMA locking_mode = EXCLUSIVE")
    else:
        database = _connect(path, "&immutable=1")
    database.is_unlocked = True
    return database


def _connect(path: str, options: str, setup: str = "") -> Database:
    database = Database(
        f"{Path(path).absolute().as_uri()}?mode=ro{options}",
        timeout=LOCK_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        uri=True,
    )
    try:
        database.execute(setup)
        database.prepare()
    except BaseException:
        database.close()
        raise
    return database


def _primary_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


class _Spares:
    """Connections kept for a moment between sessions, as opening costs more than a small one.

    They are soon closed: an open connection keeps OpenCode from folding its log away on exit.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._idle: list[Database] = []
        self._is_timed = False

    def begin(self, path: str) -> Database:
        """Return a connection to *path* inside a new transaction."""
        stamp = stamps.of_database(path)
        with self._lock:
            database = self._idle.pop() if self._idle else None
        if database and (database.path, database.stamp) != (path, stamp):
            database.close()
            database = None
        database = database or connect(path)
        database.execute("BEGIN")
        return database

    def end(self, database: Database) -> None:
        database.rollback()
        with self._lock:
            self._idle.append(database)
            if not self._is_timed:
                self._is_timed = True
                timer = threading.Timer(_SPARE_SECONDS, self._close)
                timer.daemon = True
                timer.start()

    def _close(self) -> None:
        with self._lock:
            self._is_timed = False
            while self._idle:
                self._idle.pop().close()


spares = _Spares()
