"""Make the index hold what the ledger holds, by writing only the difference."""

from collections.abc import Iterable
from itertools import chain, islice

import aiosqlite
import msgspec

from asyncingest.ledger.reader import Ledger
from asyncingest.ledger.records import Candidate
from asyncingest.search import schema
from asyncingest.search.legacy import Regate
from asyncingest.search.schema import EACH, as_json, rows, short_hash, value
from asyncingest.search.words import indexed
from asyncingest.settings import Rules

_BATCH = 2048
_decode = msgspec.json.Decoder(Candidate).decode


async def catch_up(db: aiosqlite.Connection, ledger: Ledger, rules: Rules) -> None:
    """Apply what changed since the stored cursor. The caller holds the write transaction."""
    cursor = await schema.stored_cursor(db)
    if cursor == ledger.cursor:  # Another search got here first.
        return
    if cursor is None:
        for statement in schema.TABLES:
            await db.execute(statement)
    changes = _changes(ledger, cursor)
    held = "SELECT line_digest, rowid FROM episodes"
    if changes is None:
        lines, stale = ledger.lines(), await rows(db, held)
    else:
        lines = chain.from_iterable(changes.values())
        held += f" WHERE substr(source_key, 1, 12) IN {EACH} AND source_key IN {EACH}"
        stale = await rows(db, held, as_json(key[:12] for key in changes), as_json(changes))
    await _replace(db, dict(stale), lines, Regate(rules))
    await db.execute(
        "UPDATE state SET cursor = ?, texts = (SELECT count(*) FROM texts)", [ledger.cursor]
    )


def _changes(ledger: Ledger, cursor: str | None) -> dict[str, list[bytes]] | None:
    try:
        return ledger.changes_since(cursor) if cursor else None
    except (ValueError, TypeError):  # The stored cursor is damaged.
        return None


async def _replace(
    db: aiosqlite.Connection, held: dict[int, int], lines: Iterable[bytes], regate: Regate
) -> None:
    """Replace the episodes in *held*, which has their rowids by digest, by those of *lines*."""
    seen: set[int] = set()

    def new_rows() -> Iterable[tuple[int, Candidate]]:
        for line in lines:
            digest = short_hash(line)
            if digest not in held and digest not in seen and (row := regate(_decode(line))):
                yield digest, row
            seen.add(digest)

    new = iter(new_rows())
    while batch := list(islice(new, _BATCH)):
        await _add(db, batch)
    await _remove(db, [held[digest] for digest in held.keys() - seen])


async def _add(db: aiosqlite.Connection, batch: list[tuple[int, Candidate]]) -> None:
    text_ids = await _add_texts(db, [row for _, row in batch])
    await db.executemany(
        f"INSERT INTO episodes VALUES ({', '.join('?' * 14)})",
        [
            (
                *(digest, text_id, short_hash((c.fingerprint or c.text).encode())),
                *(c.decision == "duplicate", short_hash(c.project_key.encode())),
                *(schema.evidence_bits(c.evidence), c.tool, c.created_at, c.candidate_id),
                *(c.episode_key, c.source_key, c.project_key, c.episode, c.topic),
            )
            for (digest, c), text_id in zip(batch, text_ids, strict=True)
        ],
    )


async def _add_texts(db: aiosqlite.Connection, candidates: list[Candidate]) -> list[int]:
    """Index the texts that are new, and return the id of each candidate's."""
    texts = [(c.summary, c.final_solution, _gist(c), c.text) for c in candidates]
    digests = [short_hash(msgspec.msgpack.encode(text)) for text in texts]
    ids = dict(
        await rows(db, f"SELECT digest, id FROM texts WHERE digest IN {EACH}", as_json(digests))
    )
    newest = "SELECT coalesce(max(id), ?1) FROM texts WHERE id BETWEEN ?1 AND ?1 + ?2 - 1"
    tiers = range(len(schema.EVIDENCE), -1, -1)
    last = [await value(db, newest, tier * schema.TIER, schema.TIER) for tier in tiers]
    new = []
    for candidate, digest, (*shown, gist, body) in zip(candidates, digests, texts, strict=True):
        if digest not in ids:
            kinds = schema.evidence_bits(candidate.evidence).bit_count()
            ids[digest] = last[kinds] = last[kinds] + 1
            new.append((ids[digest], digest, *shown, indexed(gist), indexed(body)))
    new.sort()
    await db.executemany("INSERT INTO texts VALUES (?, ?, ?, ?, ?, ?)", new)
    fill = "INSERT INTO words (rowid, body, gist) SELECT id, body, gist FROM texts"
    await db.execute(f"{fill} WHERE id IN {EACH}", [as_json(text[0] for text in new)])
    return [ids[digest] for digest in digests]


def _gist(c: Candidate) -> str:
    """What an episode is about, as against what it mentions. The first line is its topic."""
    return "\n".join(
        [" ".join(c.topic_keys), c.user_goal, *c.error_messages, c.root_cause, c.final_solution]
    )


async def _remove(db: aiosqlite.Connection, rowids: list[int]) -> None:
    gone = as_json(rowids)
    used = await rows(db, f"SELECT DISTINCT text_id FROM episodes WHERE rowid IN {EACH}", gone)
    await db.execute(f"DELETE FROM episodes WHERE rowid IN {EACH}", [gone])
    unused = f"id IN {EACH} AND NOT EXISTS (SELECT 1 FROM episodes WHERE text_id = texts.id)"
    for statement in (
        "INSERT INTO words (words, rowid, body, gist) SELECT 'delete', id, body, gist FROM texts",
        "DELETE FROM texts",
    ):
        await db.execute(f"{statement} WHERE {unused}", [as_json(row[0] for row in used)])
