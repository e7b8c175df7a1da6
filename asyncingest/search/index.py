"""``search.sqlite``: a full-text index that follows the ledger by itself."""

import os
import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import aiosqlite

from asyncingest.ledger import files
from asyncingest.ledger.reader import Ledger
from asyncingest.search import schema
from asyncingest.settings import Settings

Result = TypeVar("Result")
Reader = Callable[[aiosqlite.Connection], Awaitable[Result]]

_WAIT_SECONDS = 60
_PRAGMAS = """
    PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
    PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32000;
"""
# The file is sound, but cannot be used here and now.
_NOT_DAMAGE = ("BUSY", "CANTOPEN", "FULL", "IOERR", "PERM", "READONLY")


async def read_index(settings: Settings, read: Reader[Result]) -> Result:
    """Bring the index up to date, and *read* one state of it.

    A damaged or outdated index is built again; in memory, if the folder cannot be written.

    :raises IngestError: if there is no ledger
    """
    with Ledger.open(settings.ledger_dir) as ledger:
        cursor = ledger.cursor
    path = settings.ledger_dir.absolute() / files.SEARCH_INDEX
    for _ in range(2):
        try:
            _create_private(path)
            return await _read(f"{path.as_uri()}?mode=rw", settings, cursor, read)
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "") or ""
            if any(code in name for code in _NOT_DAMAGE):
                break
            with suppress(OSError):
                files.delete_database(path)
    return await _read("file::memory:", settings, cursor, read)


def _create_private(path: Path) -> None:
    # Only a new file is opened: closing any descriptor of a database drops this process's locks.
    with suppress(OSError):
        os.close(files.private(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY))


async def _read(uri: str, settings: Settings, cursor: str, read: Reader[Result]) -> Result:
    async with aiosqlite.connect(uri, uri=True, timeout=_WAIT_SECONDS, isolation_level=None) as db:
        await db.executescript(f"{_PRAGMAS} BEGIN;")
        if await schema.stored_cursor(db) != cursor:
            from asyncingest.search.updates import catch_up

            await db.rollback()
            await db.execute("BEGIN IMMEDIATE")
            # Opened again now that we hold the file: a writer that removes text deletes the
            # index afterwards, so text read from here on cannot outlive its removal.
            with Ledger.open(settings.ledger_dir) as ledger:
                await catch_up(db, ledger, settings.privacy)
            await db.commit()
            await db.execute("BEGIN")
        return await read(db)
