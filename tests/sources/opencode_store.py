"""Write OpenCode's databases and JSON trees."""

import json
import sqlite3

from tests.sources.formats import CWD, put
from tests.support import ANSWER, ASK

START = 1_788_256_800_000
FOLDER = ".local/share/opencode"

_SESSION = "id TEXT PRIMARY KEY, project_id, parent_id, directory, time_created, time_updated"
_ROW = "id TEXT PRIMARY KEY, session_id TEXT, time_created, time_updated, data"
_TABLES = {
    1: {"session": _SESSION, "message": _ROW, "part": f"{_ROW}, message_id"},
    2: {"session_v2": _SESSION, "session_message": f"{_ROW}, type, seq"},
}


def text(words, **flags):
    return {"type": "text", "text": words, **flags}


class Store:
    """A database in WAL mode, whose commits stay in the log until it is closed."""

    def __init__(self, home, name="opencode.db", versions=(1,), indexed=True):
        self.path = put(home, f"{FOLDER}/{name}", b"")
        self.db = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        self.db.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL")
        self.db.execute("CREATE TABLE credential (value)")
        for version in versions:
            for table, columns in _TABLES[version].items():
                self.db.execute(f"CREATE TABLE {table} ({columns})")
                if indexed and "session_id" in columns:
                    self.db.execute(f"CREATE INDEX {table}_session ON {table} (session_id)")
        self._clock = START

    def __del__(self):
        self.db.close()

    def insert(self, table, *values):
        values = [json.dumps(v) if isinstance(v, dict) else v for v in values]
        self.db.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(values))})", values)

    def session(self, name, *texts, version=1, parent=None):
        table = next(iter(_TABLES[version]))
        self.insert(table, name, "prj", parent, CWD, START, START)
        self._clock = START
        for index, words in enumerate(texts or (ASK, ANSWER)):
            role = ("user", "assistant")[index % 2]
            if version == 1:
                self.message(name, role, text(words))
            else:
                self.row(name, role, {"content": [text(words)]} if index % 2 else {"text": words})

    def message(self, session, role, *parts, key=None, **facts):
        now = self._clock = self._clock + 1000
        key = key or f"msg_{session}_{now}"
        self.insert("message", key, session, now, now, {"role": role, **facts})
        for index, part in enumerate(parts):
            self.insert("part", f"prt_{key}_{index}", session, now, now, part, key)

    def row(self, session, kind, data):
        now = self._clock = self._clock + 1000
        self.insert("session_message", f"{session}{-now}", session, now, now, data, kind, now)


def write_tree(home, name, *texts, **facts):
    def write(path, value):
        put(home, f"{FOLDER}/storage/{path}.json", json.dumps(value, indent=2).encode())

    write("project/prj", {"worktree": "/srv/root"})
    times = {"created": START, "updated": START}
    write(f"session/prj/{name}", {"id": name, "directory": CWD, "time": times, **facts})
    for index, words in enumerate(texts or (ASK, ANSWER)):
        key, role = f"msg_{name}_{9 - index}", ("user", "assistant")[index % 2]
        write(
            f"message/{name}/{key}",
            {"role": role, "time": {"created": START + index * 1000 + 1000}},
        )
        write(f"part/{key}/prt_a", text(words))
        write(f"part/{key}/prt_b", text("hidden-text", synthetic=True))
    return home / FOLDER / "storage"
