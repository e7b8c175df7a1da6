"""The index's tables.

A text is stored and tokenized once, however many episodes hold it. So a session that grows, which
gives all of its episodes new ids, costs only its new text.
"""

import sqlite3
from collections.abc import Iterable
from hashlib import sha256
from typing import Any

import aiosqlite
import msgspec

VERSION = 1

EVIDENCE = ("problem", "cause", "fix", "check")

TIER = 1 << 32
"""A text's id is this times the kinds of evidence that it lacks, plus a serial number.

FTS5 yields rows by id, so a search that stops early has seen the solved problems.
"""

TABLES = (
    "CREATE TABLE state (cursor TEXT, texts INTEGER)",
    "INSERT INTO state VALUES ('', 0)",
    """CREATE TABLE texts (
        id INTEGER PRIMARY KEY, digest INTEGER UNIQUE, summary, solution, gist, body)""",
    """CREATE VIRTUAL TABLE words USING fts5(
        body, gist, content=texts, content_rowid=id, columnsize=0,
        tokenize='porter unicode61 remove_diacritics 2')""",
    "INSERT INTO words (words, rank) VALUES ('automerge', 8)",
    """CREATE TABLE episodes (
        line_digest INTEGER, text_id INTEGER, fingerprint INTEGER, duplicate INTEGER,
        project INTEGER, evidence INTEGER, tool, created_at,
        candidate_id, episode_key, source_key, project_key, episode INTEGER, topic)""",
    "CREATE INDEX by_text ON episodes (text_id, tool, project, evidence, created_at)",
    "CREATE INDEX by_fingerprint ON episodes (fingerprint, duplicate, created_at)",
    "CREATE INDEX by_source ON episodes (substr(source_key, 1, 12))",
    "CREATE INDEX by_project ON episodes (project)",
    "CREATE INDEX by_time ON episodes (created_at)",
    f"PRAGMA user_version = {VERSION}",
)

EACH = "(SELECT value FROM json_each(?))"
"""The right side of ``IN``, for a list of any length that is passed through `as_json`."""


def as_json(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()


def evidence_bits(kinds: Iterable[str]) -> int:
    return sum(1 << EVIDENCE.index(kind) for kind in set(kinds) if kind in EVIDENCE)


def evidence_kinds(bits: int) -> list[str]:
    return [kind for position, kind in enumerate(EVIDENCE) if bits >> position & 1]


def short_hash(content: bytes) -> int:
    """Return a hash that SQLite stores as an integer."""
    return int.from_bytes(sha256(content).digest()[:8], signed=True)


async def rows(db: aiosqlite.Connection, sql: str, *parameters: object) -> list[Any]:
    return list(await db.execute_fetchall(sql, parameters))


async def value(db: aiosqlite.Connection, sql: str, *parameters: object) -> Any:
    found = await rows(db, sql, *parameters)
    return found[0][0] if found else None


async def stored_cursor(db: aiosqlite.Connection) -> str | None:
    """Return the state of the ledger that the index holds, or None if it is new."""
    version = await value(db, "PRAGMA user_version")
    if not version:
        return None
    cursor = await value(db, "SELECT cursor FROM state") if version == VERSION else None
    if not isinstance(cursor, str):
        raise sqlite3.DatabaseError("The index is damaged, or another release wrote it.")
    return cursor
