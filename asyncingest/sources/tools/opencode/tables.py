"""Read one session from a database, in one transaction. Its credential tables are never touched."""

import sqlite3
import weakref
from codecs import utf_8_decode
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import Any

import msgspec

from asyncingest.conversation import Message
from asyncingest.errors import SourceError
from asyncingest.sources.adapter import Item, Session
from asyncingest.sources.tools.opencode.database import SCHEMAS, Database, spares, text
from asyncingest.sources.tools.opencode.transcript import Transcript, number

_HASHED_COLUMNS = ("id", "project_id", "directory", "time_created", "time_updated")
_SLICE = 1 << 16
_encode = msgspec.json.Encoder().encode


def read(item: Item) -> Session:
    """Hash and count all of a session's rows at once. Its prose is fetched only if asked for."""
    database: Database = item.handle or spares.begin(item.path)
    end: Callable[[], None] = (lambda: None) if item.handle else partial(spares.end, database)
    try:
        with database.checked():
            session = _Reader(database, item).session()
    except BaseException:
        end()
        raise

    def in_transaction(messages: Iterator[Message]) -> Iterator[Message]:
        try:
            with database.checked():
                yield from messages
        finally:
            end_once()

    session.messages = in_transaction(iter(session.messages))
    # The messages of a known session are dropped unstarted, and then no `finally` runs.
    end_once = weakref.finalize(session.messages, end)
    end_once.atexit = False
    return session


class _Reader:
    def __init__(self, database: Database, item: Item) -> None:
        self._database = database
        self._id = item.part
        self._row_ids: dict[str, str] = msgspec.json.decode(item.data or b"{}")

    def session(self) -> Session:
        headers = {name: row for name in self._database.schemas if (row := self._header(name))}
        if not headers:
            raise SourceError("source_changed_during_read")
        schema = next(iter(headers))
        if len(headers) > 1:
            schema = max(reversed(headers), key=lambda name: self._recency(name, headers[name]))
        header = headers[schema]
        session = Session(
            project=text(header.get("directory") or header.get("project_id")),
            project_path="" if header.get("directory") else self._worktree(header),
            id=self._id,
            created_at=number(header.get("time_created")),
            updated_at=number(header.get("time_updated")),
            format="sqlite",
        )
        transcript = Transcript[int](session, is_subagent=bool(header.get("parent_id")))
        hashes = self._add_v1(transcript) if schema == "session" else self._add_v2(transcript)
        hashed = {"session": {key: header.get(key) for key in _HASHED_COLUMNS}, "rawHashes": hashes}
        session.content_hash = sha256(_encode(hashed)).hexdigest()
        session.messages = transcript.finish(partial(self._load, SCHEMAS[schema][-1]))
        return session

    def _header(self, schema: str) -> dict[str, Any]:
        cursor = self._database.execute(f"SELECT * FROM {schema} WHERE id = ?", (self._id,))
        return {
            column[0]: text(value) if isinstance(value, bytes) else value
            for row in cursor.fetchall()[:1]
            for column, value in zip(cursor.description, row, strict=True)
        }

    def _recency(self, schema: str, header: dict[str, Any]) -> tuple[bool, float, float]:
        """Rank the copies of an upgraded session. OpenCode may not have filled the new one yet."""
        count, last = next(self._rows(SCHEMAS[schema][0], "count(*), max(time_created)"))
        return count > 0, max(number(header.get("time_updated")), number(last)), number(last)

    def _worktree(self, header: dict[str, Any]) -> str:
        query = "SELECT max(worktree) FROM project WHERE id = ?"
        with suppress(sqlite3.OperationalError):
            return text(self._database.execute(query, (header.get("project_id"),)).fetchone()[0])
        return ""

    def _add_v1(self, transcript: Transcript[int]) -> list[str]:
        """Return the rows' hashes, in the contract's order."""
        # Sorted here: SQLite's sorter would hold the rows' data too.
        messages, parts = [], []
        for key, created, data in self._rows("message", "id, time_created, data"):
            key, data = text(key), _bytes(data)
            facts = {"id": key, "session_id": self._id, "time_created": created}
            messages.append((key, _row_hash(facts, data)))
            transcript.add_message(key, number(created), data)
        # The contract asks for neither of these two columns.
        extra = [c if c in self._database.part_columns else "0" for c in ("id", "time_updated")]
        columns = f"{', '.join(extra)}, rowid, message_id, time_created, data"
        for key, updated, rowid, message_id, created, data in self._rows("part", columns):
            message_id, data = text(message_id), _bytes(data)
            created, updated = number(created), number(updated)
            parts.append((created, message_id, rowid, _row_hash({"message_id": message_id}, data)))
            # A part from the JSON tree has the import's time in both columns.
            transcript.add_part(message_id, text(key), data, rowid, updated * (updated > created))
        return [row[-1] for row in sorted(messages)] + [row[-1] for row in sorted(parts)]

    def _add_v2(self, transcript: Transcript[int]) -> list[str]:
        hashes = []
        columns = "rowid, id, type, seq, time_created, data"
        for rowid, key, kind, seq, created, data in self._rows("session_message", columns):
            key, kind, seq, created = text(key), text(kind), number(seq), number(created)
            digest = sha256(_encode((key, kind, created)))
            digest.update(data := _bytes(data))
            hashes.append((seq, digest.hexdigest()))
            transcript.add_row(key, kind, seq, created, data, rowid)
        return [digest for _, digest in sorted(hashes)]

    def _rows(self, table: str, columns: str) -> Iterator[Any]:
        query = f"SELECT {columns} FROM {table} WHERE session_id = ?"
        if table not in self._row_ids:
            return self._database.execute(query, (self._id,))
        query += " AND rowid IN (SELECT value FROM json_each(?))"
        return self._database.execute(query, (self._id, self._row_ids[table]))

    def _load(self, table: str, rowid: int) -> bytes:
        query = f"SELECT data FROM {table} WHERE rowid = ?"
        return _bytes(self._database.execute(query, (rowid,)).fetchall()[0][0])


def _bytes(data: object) -> bytes:
    return data if type(data) is bytes else b""


def _row_hash(facts: dict[str, Any], data: bytes) -> str:
    """Hash *facts* and *data* as one JSON object, without a whole copy of a huge row."""
    digest = sha256(_encode(facts)[:-1] + b',"data":"')
    start = 0
    while start < len(data):
        end = start + _SLICE
        piece, used = utf_8_decode(data[start:end], "replace", end >= len(data))
        digest.update(_encode(piece)[1:-1])
        start += used
    digest.update(b'"}')
    return digest.hexdigest()
