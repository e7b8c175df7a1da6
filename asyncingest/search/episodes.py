"""Search and list episodes, with duplicates folded."""

import re
from typing import Any

import aiosqlite
import msgspec

from asyncingest.errors import UsageError
from asyncingest.search.filters import Filters
from asyncingest.search.index import read_index
from asyncingest.search.ranking import Ranking
from asyncingest.search.schema import EACH, as_json, evidence_kinds, rows, value
from asyncingest.search.words import CLOSE, GAP, OPEN, Query
from asyncingest.settings import Settings

_SNIPPET_TOKENS = 32
_CHINESE_SNIPPET_TOKENS = 64
_SNIPPET_LENGTH = 600
_ANY = Filters()

_COLUMNS = """
    candidate_id, episode_key, source_key, project_key, tool, created_at, episode, topic,
    (SELECT summary FROM texts WHERE id = text_id), (SELECT solution FROM texts WHERE id = text_id),
    evidence,
    (SELECT count(*) - 1 FROM episodes WHERE fingerprint = shown.fingerprint)
"""
# Of the copies that pass the filters: the original, or failing that the earliest.
_FIRST_COPY = """(
    SELECT rowid FROM episodes WHERE fingerprint = {} AND {}
    ORDER BY duplicate, created_at, candidate_id LIMIT 1
)"""


class Entry(msgspec.Struct):
    """An episode in a listing. `show` has the rest."""

    candidate_id: str
    episode_key: str
    source_key: str
    project_key: str
    tool: str
    created_at: str
    episode: int
    topic: str
    summary: str
    final_solution: str
    evidence: list[str]
    duplicates: int
    """How many other episodes have the same text."""


class Hit(Entry):
    score: float
    snippet: str
    highlights: list[tuple[int, int]]
    """Where the query's words start and end in `snippet`."""


async def search(
    settings: Settings, query: str, filters: Filters = _ANY, limit: int = 10
) -> list[Hit]:
    """Return the episodes that fit *query* best, best first. The query is text, never syntax.

    :raises IngestError: if there is no ledger, or a filter is wrong
    """
    condition, parameters = filters.condition()
    limit = _checked(limit)

    async def read(db: aiosqlite.Connection) -> list[Hit]:
        await filters.check_tools(db)
        ranking = Ranking(db, Query(query), filters)
        scores = {id: round(score, 6) for score, id in await ranking.best(limit)}
        folding = f"""
            SELECT id, (SELECT fingerprint FROM episodes WHERE text_id = id) FROM texts
            WHERE id IN {EACH}"""
        fingerprints = dict(await rows(db, folding, as_json(scores)))
        first = f"SELECT {_COLUMNS} FROM episodes AS shown WHERE rowid = {_FIRST_COPY}"
        hits: dict[int, Hit] = {}
        for id, score in scores.items():
            if len(hits) < limit and (fingerprint := fingerprints[id]) not in hits:
                [row] = await rows(db, first.format("?", condition), fingerprint, *parameters)
                snippet = await _snippet(db, ranking.expression, id)
                hits[fingerprint] = Hit(*_fields(row, score, *snippet))
        return list(hits.values())

    return await read_index(settings, read)


async def list_episodes(
    settings: Settings, filters: Filters = _ANY, limit: int = 20
) -> list[Entry]:
    """Return the newest episodes, newest first.

    :raises IngestError: if there is no ledger, or a filter is wrong
    """
    condition, parameters = filters.condition()
    limit = _checked(limit)
    newest = f"""
        SELECT {_COLUMNS} FROM episodes AS shown
        WHERE {condition} AND rowid = {_FIRST_COPY.format("shown.fingerprint", condition)}
        ORDER BY created_at DESC, source_key, episode DESC LIMIT ?"""

    async def read(db: aiosqlite.Connection) -> list[Entry]:
        await filters.check_tools(db)
        found = await rows(db, newest, *parameters, *parameters, limit)
        return [Entry(*_fields(row)) for row in found]

    return await read_index(settings, read)


def _checked(limit: int) -> int:
    if limit < 1:
        raise UsageError("The limit must be 1 or more.")
    return min(limit, 2**48)  # SQLite's integers have 64 bits.


def _fields(row: tuple[Any, ...], *more: object) -> tuple[Any, ...]:
    *plain, evidence, duplicates = row
    return *plain, evidence_kinds(evidence), duplicates, *more


async def _snippet(
    db: aiosqlite.Connection, expression: str, id: int
) -> tuple[str, list[tuple[int, int]]]:
    sql = "SELECT snippet(words, 0, ?, ?, '…', ?) FROM words WHERE words MATCH ? AND rowid = ?"
    tokens = _CHINESE_SNIPPET_TOKENS if GAP in expression else _SNIPPET_TOKENS
    marked = await value(db, sql, OPEN, CLOSE, tokens, expression, id) or ""
    marked = " ".join(marked.replace(GAP, "").replace(CLOSE + OPEN, "").split())
    text, highlights = "", []
    for position, part in enumerate(re.split(f"[{OPEN}{CLOSE}]", marked)):
        if position % 2:
            highlights.append((len(text), len(text) + len(part)))
        elif len(part) > _SNIPPET_LENGTH:  # One token can be a whole encoded file.
            part = f"{part[:100]}…{part[-100:]}"
        text += part
    return text, highlights
