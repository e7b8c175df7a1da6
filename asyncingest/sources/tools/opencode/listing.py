"""List the sessions of a database."""

import json
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from typing import Any

import aiosqlite
import anyio
import msgspec

from asyncingest.sources.adapter import Item
from asyncingest.sources.tools.opencode import database, image
from asyncingest.sources.tools.opencode.database import SCHEMAS, Database, text

# A reply that is being written is in the newest rows, and may not have touched its session's row.
_NEWEST_ROWS = "SELECT session_id AS id, time_updated FROM {} ORDER BY rowid DESC LIMIT 500"

_HAS_INDEX = """
    SELECT 1 FROM pragma_index_list(?) AS list, pragma_index_info(list.name) AS info
    WHERE info.seqno = 0 AND info.name = 'session_id' AND NOT list.partial
"""


async def sessions(origin: Item, since: float | None) -> AsyncIterator[Item]:
    """Yield each session once, whichever schemas hold it.

    With *since*, in seconds from the epoch, only those that probably changed from then on.
    """
    if image.is_needed(origin):
        opened = handle = await anyio.to_thread.run_sync(image.load, origin)
    else:
        opened, handle = await anyio.to_thread.run_sync(database.connect, origin.path), None
    # The transaction ends before the first item, so a slow run never holds up OpenCode.
    with anyio.CancelScope(shield=True), opened.checked():
        async with aiosqlite.Connection(lambda: opened, iter_chunk_size=256) as connection:
            await connection.execute("BEGIN")
            items = await _items(connection, opened, origin, since)
            await connection.rollback()
    for item in items:
        yield msgspec.structs.replace(item, handle=handle)


async def _items(
    connection: aiosqlite.Connection, opened: Database, origin: Item, since: float | None
) -> list[Item]:
    async def rows(query: str, *values: Any) -> list[Any]:
        return list(await connection.execute_fetchall(query, values))

    tables = [table for schema in opened.schemas for table in SCHEMAS[schema]]
    ids: set[str] = set()
    for schema in opened.schemas:
        ids.update(text(row[0]) for row in await rows(f"SELECT id FROM {schema} WHERE id NOTNULL"))
    if since is not None:
        recent = [f"SELECT id, time_updated FROM {schema}" for schema in opened.schemas]
        recent += map(_NEWEST_ROWS.format, tables)
        changed: set[str] = set()
        for query in recent:
            found = await rows(f"SELECT id FROM ({query}) WHERE time_updated >= ?", since * 1000)
            changed.update(text(row[0]) for row in found)
        ids &= changed

    counts: Counter[str] = Counter()
    row_ids: dict[str, dict[str, str]] = defaultdict(dict)
    wanted, all_rows = json.dumps(list(ids)), 0
    for table in tables:
        # Without an index, this one scan finds each session's rows for its reader.
        is_indexed = await rows(_HAS_INDEX, table)
        for session_id, count, listed in await rows(
            f"SELECT session_id, count(*), {'NULL' if is_indexed else 'json_group_array(rowid)'} "
            f"FROM {table} WHERE session_id IN (SELECT value FROM json_each(?)) GROUP BY 1",
            wanted,
        ):
            counts[text(session_id)] += count
            if listed:
                row_ids[text(session_id)][table] = listed.decode()
        if not is_indexed:
            for session_id in ids:
                row_ids[session_id].setdefault(table, "[]")
        all_rows += (await rows(f"SELECT max(rowid) FROM {table}"))[0][0] or 0

    row_size = (sum(opened.stamp[::4]) or origin.size) // max(all_rows, counts.total(), 1)
    return [
        Item(
            origin.adapter,
            origin.path,
            session_id,
            row_size * counts[session_id],
            data=msgspec.json.encode(row_ids[session_id]) if row_ids else None,
        )
        for session_id in sorted(ids)
    ]
