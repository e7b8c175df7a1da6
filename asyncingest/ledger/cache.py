"""``cache.sqlite``: what spares a run from reading files again. Losing it costs only time."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import aclosing
from itertools import islice
from pathlib import Path
from typing import TypeVar
from zlib import crc32

import aiosqlite
import anyio
import msgspec

from asyncingest import __version__
from asyncingest.ledger import files
from asyncingest.ledger.entries import Holding
from asyncingest.stamps import Stamp

Value = TypeVar("Value")

# Checksums catch a torn write, so it needs no journal file and no sync.
_SET_UP = """
PRAGMA page_size=65536; PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF;
CREATE TABLE IF NOT EXISTS chunks (kind TEXT, checksum INTEGER, content BLOB)
"""
_CHUNK = 2000


class Visit(msgspec.Struct, array_like=True, gc=False):
    """What an origin held when it had this stamp."""

    stamp: Stamp | None
    keys: dict[str, str]
    """The source key at each place."""
    unrecognised: int = 0


class Totals(msgspec.Struct):
    """The counts that come from comparing all candidates."""

    duplicates: int = 0
    duplicate_code_blocks: int = 0
    duplicate_error_logs: int = 0
    semantic_duplicates: int = 0
    clusters: int = 0


class Seal(msgspec.Struct):
    """The state in which a writer left the ledger. While it holds, all text has passed the gate."""

    rules_digest: str
    stamps: dict[str, Stamp]
    wiki_signature: str
    totals: Totals
    passed_over: dict[str, str]


class Cache:
    """A few large, checksummed values: a row per source would be much of an unchanged run."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / files.CACHE
        self._chunks: defaultdict[str, list[bytes]] = defaultdict(list)
        self._is_damaged = False
        self._database: aiosqlite.Connection | None = None

    async def load(self) -> None:
        if not self._path.exists():
            return
        try:
            uri = self._path.absolute().as_uri() + "?mode=ro"
            with anyio.CancelScope(shield=True):
                async with aiosqlite.connect(uri, uri=True) as database:
                    rows = await database.execute_fetchall("SELECT * FROM chunks ORDER BY rowid")
            self._is_damaged = any(_checksum(kind, data) != stated for kind, stated, data in rows)
        except (sqlite3.Error, TypeError, ValueError):
            self._is_damaged = True
        if not self._is_damaged:
            for kind, _, content in rows:
                self._chunks[kind].append(content)

    def seal(self) -> Seal | None:
        """Return the seal, if all the holdings that it vouches for are there."""
        is_whole = next(self._take("count", int), None) == len(self._chunks["holdings"])
        return next(self._take("seal", Seal), None) if is_whole else None

    def visits(self) -> dict[str, Visit]:
        return {k: v for chunk in self._take("visits", dict[str, Visit]) for k, v in chunk.items()}

    def holdings(self) -> dict[str, Holding]:
        chunks = self._take("holdings", dict[str, Holding])
        return {key: holding for chunk in chunks for key, holding in chunk.items()}

    async def add_visits(self, visits: dict[str, Visit]) -> None:
        """Add *visits*, and stay connected for the next until `aclose`."""
        await self._write(_chunked("visits", visits))

    async def reseal(self, seal: Seal) -> None:
        async with aclosing(self):
            await self._write([("seal", seal)], replacing="seal")

    async def rewrite(
        self, seal: Seal, visits: dict[str, Visit], holdings: dict[str, Holding]
    ) -> None:
        """Start a new file, so that no free page keeps a word of what was removed."""
        files.delete_database(self._path)
        held = list(_chunked("holdings", holdings))
        async with aclosing(self):
            await self._write(
                [*_chunked("visits", visits), *held, ("count", len(held)), ("seal", seal)]
            )

    async def aclose(self) -> None:
        database, self._database = self._database, None
        if database:
            with anyio.CancelScope(shield=True):  # Or its thread could outlive the event loop.
                await database.close()

    def _take(self, kind: str, shape: type[Value]) -> Iterator[Value]:
        chunks = self._chunks.pop(kind, [])
        while chunks:
            yield msgspec.msgpack.decode(chunks.pop(0), type=shape)

    async def _write(self, values: Iterable[tuple[str, object]], replacing: str = "") -> None:
        if self._is_damaged:
            files.delete_database(self._path)
            self._is_damaged = False
        encoded = ((kind, msgspec.msgpack.encode(value)) for kind, value in values)
        rows = ((kind, _checksum(kind, content), content) for kind, content in encoded)
        try:
            with anyio.CancelScope(shield=True):
                if not self._database:
                    self._path.touch(0o600)
                    self._database = await aiosqlite.connect(self._path, isolation_level=None)
                    await self._database.executescript(_SET_UP)
                if replacing:
                    await self._database.execute("DELETE FROM chunks WHERE kind = ?", (replacing,))
                await self._database.executemany("INSERT INTO chunks VALUES (?, ?, ?)", rows)
        except sqlite3.Error:
            await self.aclose()
            files.delete_database(self._path)


def _checksum(kind: str, content: bytes) -> int:
    """Another release's values may have other shapes, so they count as damaged too."""
    return crc32(content, crc32(f"{__version__} {kind}".encode()))


def _chunked(kind: str, table: dict[str, Value]) -> Iterator[tuple[str, object]]:
    items = iter(table.items())
    while chunk := dict(islice(items, _CHUNK)):
        yield kind, chunk
