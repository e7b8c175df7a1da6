"""OpenCode's databases, its JSON tree and its prompt history."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import tracemalloc
from hashlib import sha256
from pathlib import Path

import anyio
import pytest

from asyncingest.errors import SourceError
from asyncingest.keys import hash_identifier
from asyncingest.settings import Settings
from asyncingest.sources import reading, registry
from asyncingest.sources.adapter import Item
from asyncingest.sources.discovery import discover
from asyncingest.sources.tools.opencode import database, image
from tests.sources.formats import CWD, HIDDEN, keys_and_texts, put, read_all, read_as, texts
from tests.sources.opencode_store import FOLDER, START, Store, text, write_tree
from tests.support import ANSWER, ASK, SHARED, cli, jsonl, needs_shared, rows


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


def sessions(home):
    return {session.id: session for _, session in read_all(home=(home,))}


def failure(home):
    with pytest.raises(SourceError) as caught:
        sessions(home)
    return caught.value.code


def ledger_texts(home):
    result = cli("--home", home, "--write", "--output-dir", "out")
    assert result.returncode == 0, result.stderr
    return [row["text"] for row in rows(Path("out/candidates.jsonl"))]


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize("version", [1, 2])
def test_sessions_are_read_with_the_commits_in_the_log(home, version, indexed):
    store = Store(home, versions=[version], indexed=indexed)
    store.session("ses_a", version=version)
    store.session("ses_b", "Other?", version=version)
    found = sessions(home)
    assert [(m.role, m.text, m.line, m.time) for m in found["ses_a"].messages] == [
        ("user", ASK, 1, START + 1000),
        ("assistant", ANSWER, 2, START + 2000),
    ]
    assert texts(found["ses_b"]) == ["Other?"]
    assert (found["ses_a"].project, found["ses_a"].updated_at) == (CWD, START + 2000)


def test_only_visible_prose_is_read_from_1x(home):
    store = Store(home)
    store.session("ses_a")
    store.message("ses_a", "user", text(HIDDEN, synthetic=True), text("One."), text("Two."))
    store.message("ses_a", "user", text(HIDDEN, ignored=True), text("Mine."), summary={"diffs": []})
    store.message("ses_a", "assistant", text(HIDDEN), summary=True)
    store.message("ses_a", "assistant", {"type": "reasoning", "text": HIDDEN}, {"type": "new"})
    store.message("ses_a", "assistant", text("Ids wrap."), key="msg_0")
    store.session("ses_sub", HIDDEN, ANSWER, parent="ses_a")
    main, sub = sessions(home).values()
    assert texts(main) == [ASK, ANSWER, "One.\nTwo.", "Mine.", "Ids wrap."]
    assert main.dropped == {"injected_context": 2, "compaction_summary": 1}
    assert (main.unknown_records, main.bad_records) == (1, 0)
    assert (texts(sub), sub.dropped) == ([ANSWER], {"agent_prompt": 1})


def test_only_visible_prose_is_read_from_2x(home):
    store = Store(home, versions=[2])
    store.session("ses_a", version=2)
    for kind in ("synthetic", "system", "skill", "shell", "compaction", "new"):
        store.row("ses_a", kind, {"text": HIDDEN})
    store.row("ses_a", "assistant", {"content": [{"type": "reasoning", "text": HIDDEN}]})
    store.row("ses_a", "user", {"text": 7})
    [session] = sessions(home).values()
    assert texts(session) == [ASK, ANSWER]
    assert (session.unknown_records, session.bad_records) == (1, 1)


def test_an_id_in_both_schemas_is_one_conversation(home):
    store = Store(home, versions=[1, 2])
    for name in ("old", "continued", "half copied", "tied"):
        store.session(name)
    store.session("continued", ASK, ANSWER, "More.", version=2)
    store.session("half copied", ASK, version=2)
    store.session("tied", ASK, "Edited.", version=2)
    store.session("new", "Fresh.", version=2)
    assert [(session.id, texts(session)) for _, session in read_all(home=(home,))] == [
        ("continued", [ASK, ANSWER, "More."]),
        ("half copied", [ASK, ANSWER]),
        ("new", ["Fresh."]),
        ("old", [ASK, ANSWER]),
        ("tied", [ASK, "Edited."]),
    ]


@pytest.mark.parametrize(
    "bad", ["{", None, 7, b"\xff\0", {"type": "text", "text": [1]}, "[" * 9999]
)
def test_a_bad_row_costs_only_itself(home, bad):
    store = Store(home)
    store.session("ses_a")
    store.message("ses_a", "user", bad, text("Kept \ud83d"))
    store.insert("message", "msg_bad", "ses_a", "soon", None, bad)
    [session] = sessions(home).values()
    assert (texts(session), session.bad_records) == ([ASK, ANSWER, "Kept \ufffd"], 2)


def test_the_hash_is_the_contracts(home):
    store = Store(home)
    store.session("ses_a", "é\u2028🙂")
    data = '{"type":"text",\n\t\r"text":"é\x7f\\n\\"/"}\x01\x08\x0c\x1f'
    store.insert("part", "prt_z", "ses_a", 5, 5, data + "中" * 200_000, "msg_z")

    def digest(value):
        compact = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return sha256(compact.encode()).hexdigest()

    store.db.row_factory = sqlite3.Row
    queries = (
        "SELECT id, project_id, directory, time_created, time_updated FROM session",
        "SELECT id, session_id, time_created, data FROM message ORDER BY id",
        "SELECT message_id, data FROM part ORDER BY time_created, message_id, rowid",
    )
    header, *others = (dict(row) for query in queries for row in store.db.execute(query))
    expected = digest({"session": header, "rawHashes": list(map(digest, others))})
    assert reading.read(Item("opencode", str(store.path), "ses_a")).content_hash == expected


def test_a_session_is_read_in_one_transaction_that_then_ends(home):
    store = Store(home)
    store.session("ses_a")
    item = Item("opencode", str(store.path), "ses_a")
    started, skipped = reading.read(item), reading.read(item)
    store.db.executescript("DELETE FROM part; PRAGMA busy_timeout = 0")

    def is_held_up():
        return store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    assert texts(started) == [ASK, ANSWER]
    assert is_held_up()
    del skipped
    assert not is_held_up()


def test_only_session_tables_are_read_and_none_is_scanned_for_each_session(home, monkeypatch):
    store = Store(home, indexed=False)
    store.db.execute("BEGIN")
    for number in range(200):
        store.session(f"ses_{number}")
    store.db.execute("COMMIT")
    tables, steps = set(), []
    prepare = database.Database.prepare

    def watched(self):
        self.set_authorizer(lambda _, table, *rest: tables.add(table) or sqlite3.SQLITE_OK)
        self.set_progress_handler(lambda: steps.append(1), 100)
        prepare(self)

    monkeypatch.setattr(database.Database, "prepare", watched)
    assert len(sessions(home)) == 200
    assert "part" in tables and "credential" not in tables
    assert len(steps) * 100 < 200 * 1000  # Two scans of 400 rows take 2,400 steps.


def test_a_huge_session_is_never_all_in_memory(home):
    store = Store(home)
    store.session("ses_a", *["x" * 200_000] * 50)
    item = Item("opencode", str(store.path), "ses_a")
    reading.read(item)
    tracemalloc.start()
    total = sum(len(message.text) for message in reading.read(item).messages)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 10_000_000
    assert peak < total / 4


@pytest.mark.parametrize("is_open", [True, False])
def test_the_stamp_moves_with_commits_but_not_with_reading(home, is_open):
    store = Store(home)
    store.session("ses_a")
    if not is_open:
        store.db.close()

    def stamp():
        assert cli("--home", home).returncode == 0
        return discover(Settings(home=(home,))).origins[0].stamp

    before = discover(Settings(home=(home,))).origins[0].stamp
    assert stamp() == before
    writer = sqlite3.connect(store.path, isolation_level=None)
    writer.execute("DELETE FROM part")
    assert stamp() != before
    writer.close()


@pytest.mark.skipif(os.name != "posix", reason="needs folder modes")
@pytest.mark.parametrize("beside", [(), ("-wal",), ("-wal", "-shm")])
def test_a_database_in_a_read_only_folder_is_read(home, beside):
    store = Store(home)
    store.session("ses_a")
    if not beside:
        store.db.close()
    script = """if True:
        import os, sys, urllib.parse  # Now, as Python may lie where the other user cannot read.
        from asyncingest.sources.adapter import Item
        from asyncingest.sources.tools.opencode import tables
        if os.getuid() == 0:
            os.setuid(65534)
        print([m.text for m in tables.read(Item("opencode", sys.argv[1], "ses_a")).messages])
    """
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("", *beside):
            os.chmod(shutil.copy(f"{store.path}{suffix}", folder), 0o444)
        os.chmod(folder, 0o555)
        command = [sys.executable, "-c", script, f"{folder}/opencode.db"]
        result = subprocess.run(command, capture_output=True, text=True)
        assert (result.stdout, result.stderr) == (f"{[ASK, ANSWER]}\n", "")
        assert len(os.listdir(folder)) == 1 + len(beside)


def test_a_locked_database_is_named_and_then_read(home, monkeypatch):
    monkeypatch.setattr(database, "LOCK_SECONDS", 0.01)
    store = Store(home)
    store.session("ses_a")
    store.db.executescript("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE")
    assert failure(home) == "database_locked"
    store.db.execute("COMMIT")
    assert list(sessions(home)) == ["ses_a"]


@pytest.mark.parametrize(
    ("damage", "code"), [("text", "wrong_format"), ("tables", "wrong_format"), ("cut", "corrupt")]
)
def test_another_or_a_damaged_file_fails_by_name(home, damage, code):
    store = Store(home, versions=[] if damage == "tables" else [1])
    store.db.close()
    data = store.path.read_bytes()
    store.path.write_bytes({"text": b"words " * 99, "cut": data[:5000], "tables": data}[damage])
    assert failure(home) == code


def test_channels_and_overrides_are_found(home, tmp_path, monkeypatch):
    for name in ("opencode.db", "opencode-stable.db", "mine #1?.db"):
        store = Store(home, name)
        store.session(name)
    assert set(sessions(home)) == {"opencode.db", "opencode-stable.db"}
    assert [s.id for _, s in read_all(opencode_db=store.path)] == [name]
    monkeypatch.setenv("XDG_DATA_HOME", str(home / ".local/share"))
    monkeypatch.setenv("OPENCODE_DB", name)
    assert len(read_all()) == 3


def test_recent_sessions_are_listed_alone(home):
    store = Store(home)
    for name in ("idle", "renamed", "streaming"):
        store.session(name)
    later = START + 60_000
    store.db.execute("UPDATE session SET time_updated = ? WHERE id = 'renamed'", (later,))
    store.db.execute("UPDATE part SET time_updated = ? WHERE session_id = 'streaming'", (later,))

    async def recent():
        split = registry.adapter("opencode").split_recent
        origin = Item("opencode", str(store.path))
        return [item.part async for item in split(origin, Settings(), later / 1000)]

    assert anyio.run(recent) == ["renamed", "streaming"]


def test_the_tree_is_read_and_an_edit_of_any_part_is_noticed(home):
    tree = write_tree(home, "ses_a")
    write_tree(home, "ses_b", directory=None)
    before, stamp = sessions(home), discover(Settings(home=(home,))).origins[0].stamp
    assert (before["ses_a"].project, texts(before["ses_a"])) == (CWD, [ASK, ANSWER])
    assert (before["ses_b"].project, before["ses_b"].project_path) == ("prj", "/srv/root")
    (tree / "part/msg_ses_a_9/prt_a.json").write_text("{")
    after = sessions(home)["ses_a"]
    assert (texts(after), after.bad_records) == ([ANSWER], 1)
    assert after.content_hash != before["ses_a"].content_hash
    assert discover(Settings(home=(home,))).origins[0].stamp != stamp


@pytest.mark.parametrize("newer", ["neither", "tree", "database", "edit"])
def test_a_session_in_tree_and_database_is_one_conversation(home, newer):
    store = Store(home)
    store.session("ses_a", ASK, ANSWER, *["Newest."] * (newer == "database"))
    write_tree(home, "ses_a", ASK, ANSWER, *["Newest."] * (newer == "tree"))
    if newer == "edit":
        edit = (json.dumps(text(f"{ANSWER} Newest.")), START + 5000)
        store.db.execute("UPDATE part SET data = ?, time_updated = ? WHERE rowid = 2", edit)
    [candidate] = ledger_texts(home)
    assert candidate.endswith(ANSWER if newer == "neither" else "Newest.")


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_gives_the_same_keys_and_leaves_no_file(home, tmp_path, kind, monkeypatch):
    store = Store(home)
    store.session("ses_a")
    store.db.execute("PRAGMA wal_checkpoint(RESTART)")  # Stale frames now follow the new ones.
    store.session("ses_b", "Only in the log. " * 900)
    write_tree(home, "ses_c")
    archive = Path(shutil.make_archive(tmp_path / "backup", kind, home))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    found = keys_and_texts(paths=(archive,))
    assert len(found) == 3
    assert found == keys_and_texts(home=(home,)) == keys_and_texts(paths=(home,))


def test_a_torn_commit_in_an_archived_log_is_left_out(home, tmp_path):
    store = Store(home)
    store.session("ses_a")
    store.message("ses_a", "user", text("Torn."))
    log = bytearray(Path(f"{store.path}-wal").read_bytes())
    log[log.rindex(b"Torn.")] ^= 1
    put(tmp_path, "copy/opencode.db", store.path.read_bytes())
    put(tmp_path, "copy/opencode.db-wal", log)
    archive = Path(shutil.make_archive(tmp_path / "backup", "tar", tmp_path / "copy"))
    assert [found[-1] for found in keys_and_texts(paths=(archive,))] == [[ASK, ANSWER]]


def test_an_archived_database_past_the_limit_is_refused(home, tmp_path, monkeypatch):
    Store(home).db.close()
    monkeypatch.setattr(image, "MAX_IMAGE", 1000)
    archive = Path(shutil.make_archive(tmp_path / "backup", "tar", home))
    assert [item.error for item, _ in read_all(paths=(archive,))] == ["too_large"]


def test_prompt_history_of_each_version_is_read(home):
    data = jsonl(
        {"input": "One.", "parts": [text(HIDDEN)], "mode": "normal"},
        {"input": HIDDEN, "parts": [], "mode": "shell"},
        {"input": 7},
        {"text": "Two.", "pasted": []},
        {"sessionID": "ses_a", "prompt": {"text": "Three.", "pasted": []}},
    )
    path = put(home, ".local/state/opencode/prompt-history.jsonl", data)
    [session] = sessions(home).values()
    assert [(m.text, m.line) for m in session.messages] == [("One.", 1), ("Two.", 4), ("Three.", 5)]
    assert (session.project, session.id, session.bad_records) == ("opencode", str(path), 1)
    assert keys_and_texts(paths=(home,)) == keys_and_texts(home=(home,))
    with pytest.raises(SourceError, match="format"):
        read_as("opencode-history", [{"level": "info"}], path.name)


@needs_shared
def test_keys_equal_the_v19_ledger(home):
    shutil.copytree(SHARED / "conformance/home/.local", home / ".local")
    ours = {s.content_hash: s for s in sessions(home).values()}
    manifest = rows(SHARED / "conformance/ledger-v19/manifest.jsonl")
    theirs = {row["content_hash"]: row for row in manifest if row["tool"] == "opencode"}
    assert ours.keys() == theirs.keys()
    for key, row in theirs.items():
        assert hash_identifier(ours[key].project) == row["project_key"]
        assert row["format"] == "jsonl" or hash_identifier(ours[key].id) == row["session_hash"]


@needs_shared
def test_the_samples_agree_with_a_count_in_sql(home):
    folder = shutil.copytree(SHARED / "samples/home" / FOLDER, home / FOLDER)
    db = sqlite3.connect(f"file:{folder}/opencode.db?immutable=1", uri=True)
    [(in_database,)] = db.execute(
        "SELECT count(DISTINCT message_id) FROM part WHERE json_extract(data, '$.type') = 'text' "
        "AND json_extract(data, '$.synthetic') IS NULL AND json_extract(data, '$.text') != ''"
    )
    db.close()
    parts = [json.loads(path.read_bytes()) for path in folder.glob("storage/part/*/*")]
    in_tree = {p["messageID"] for p in parts if p["type"] == "text" and "synthetic" not in p}
    assert sum(len(s.messages) for s in sessions(home).values()) == in_database + len(in_tree) > 5
    shutil.copy(folder / "opencode.db", "copy.sqlite")
    assert sum(len(s.messages) for _, s in read_all(paths=(Path("copy.sqlite"),))) == in_database
