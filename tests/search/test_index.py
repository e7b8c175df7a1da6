# ruff: noqa: ASYNC240
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import anyio
import pytest

from asyncingest.api import ingest
from asyncingest.errors import IngestError
from asyncingest.ledger.reader import Ledger
from asyncingest.search import index
from asyncingest.search.episodes import list_episodes, search
from asyncingest.search.lookup import show
from asyncingest.search.status import status
from asyncingest.settings import Rules, Settings
from tests.support import ANSWER, ASK, COMMAND, cli, jsonl, rows, write_session

pytestmark = pytest.mark.anyio

LEDGER = Path(".agent/kb-ingest")
INDEX = LEDGER / "search.sqlite"


@pytest.fixture
async def ingested(settings):
    write_session(settings.home[0], "a", f"walnut. {ASK}", ANSWER)
    write_session(settings.home[0], "b", f"pepper. {ASK}", ANSWER)
    await ingest(settings)
    return settings


async def test_without_a_ledger_nothing_is_created(settings):
    with pytest.raises(IngestError, match="no ledger"):
        await search(settings, "walnut")
    assert not LEDGER.parent.exists()


async def test_the_index_is_private_and_is_built_by_the_first_search_only(ingested):
    assert not INDEX.exists()
    await search(ingested, "walnut")
    built = INDEX.read_bytes()
    await search(ingested, "pepper", limit=1)
    assert INDEX.read_bytes() == built
    assert INDEX.stat().st_mode & 0o777 == 0o600
    assert list(LEDGER.glob("search*")) == [INDEX]


async def test_an_index_that_followed_changes_answers_as_a_new_one(ingested):
    await search(ingested, "walnut")
    write_session(ingested.home[0], "a", f"almond 杏仁. {ASK}", ANSWER)
    write_session(ingested.home[0], "c", f"pepper. {ASK}", ANSWER)
    await ingest(ingested)
    followed = [await search(ingested, word) for word in ("walnut", "杏仁", "pepper export")]
    assert [len(hits) for hits in followed] == [0, 1, 2]
    with closing(sqlite3.connect(INDEX)) as db:
        db.execute("INSERT INTO words (words, rank) VALUES ('integrity-check', 1)")
    INDEX.unlink()
    assert followed == [
        await search(ingested, word) for word in ("walnut", "杏仁", "pepper export")
    ]


async def test_a_checkpoint_is_followed_without_reading_the_final_files(ingested, monkeypatch):
    [old] = await search(ingested, "walnut")
    source = next(r for r in rows(LEDGER / "manifest.jsonl") if r["source_key"] == old.source_key)
    row = next(r for r in rows(LEDGER / "candidates.jsonl") if r["source_key"] == old.source_key)
    new = {"source_key": "f" * 64, "commit": 1}
    (LEDGER / "candidates.partial.jsonl").write_bytes(jsonl(row | new | {"text": "[user] almond"}))
    monkeypatch.delattr(Ledger, "lines")
    assert await search(ingested, "almond") == []
    commit = source | new | {"action": "put", "replaces": [old.source_key]}
    (LEDGER / "manifest.partial.jsonl").write_bytes(jsonl(commit))
    assert [hit.source_key for hit in await search(ingested, "almond")] == ["f" * 64]
    assert len(await list_episodes(ingested)) == 2
    assert status(ingested).unfinished_run


async def test_forgotten_text_leaves_the_index(ingested):
    [hit] = await search(ingested, "walnut")
    assert cli("forget", hit.source_key, "--write").returncode == 0
    assert await search(ingested, "walnut") == []
    assert b"walnut" not in INDEX.read_bytes()


def change(statement):
    with closing(sqlite3.connect(INDEX, isolation_level=None)) as db:
        db.execute(statement)


@pytest.mark.parametrize(
    "damage",
    [
        lambda: INDEX.write_bytes(b"not a database" * 100),
        lambda: os.truncate(INDEX, 9000),
        lambda: change("PRAGMA user_version = 99"),
        lambda: change("PRAGMA user_version = 0"),
        lambda: change("DROP TABLE episodes"),
        lambda: change("DELETE FROM state"),
        lambda: change("UPDATE state SET cursor = '[1]'"),
    ],
)
async def test_a_damaged_or_outdated_index_is_built_again(ingested, damage):
    expected = await search(ingested, "walnut")
    damage()
    assert await search(ingested, "walnut") == expected
    repaired = INDEX.read_bytes()
    assert b"walnut" in repaired
    await search(ingested, "walnut")
    assert INDEX.read_bytes() == repaired


async def test_an_index_that_cannot_be_created_is_built_in_memory(ingested):
    INDEX.mkdir()  # Unlike a folder's mode, this stops root too.
    assert len(await search(ingested, "walnut")) == 1


async def test_an_index_that_cannot_be_updated_does_not_give_stale_hits(ingested):
    await search(ingested, "walnut")
    write_session(ingested.home[0], "c", f"almond. {ASK}", ANSWER)
    await ingest(ingested)
    stale = INDEX.read_bytes()
    (LEDGER / "search.sqlite-journal").mkdir()
    assert len(await search(ingested, "almond")) == 1
    assert INDEX.read_bytes() == stale


@pytest.mark.skipif(os.geteuid() == 0, reason="modes do not bind root")
async def test_a_read_only_folder_with_an_outdated_index_gives_current_hits(ingested):
    await search(ingested, "walnut")
    write_session(ingested.home[0], "c", f"almond. {ASK}", ANSWER)
    await ingest(ingested)
    LEDGER.chmod(0o500)
    try:
        assert len(await search(ingested, "almond")) == 1
    finally:
        LEDGER.chmod(0o700)


async def test_an_index_that_stays_locked_is_left_alone(ingested, monkeypatch):
    expected = await search(ingested, "walnut")
    monkeypatch.setattr(index, "_WAIT_SECONDS", 0)
    inode = INDEX.stat().st_ino
    with closing(sqlite3.connect(INDEX)) as db:
        db.execute("BEGIN EXCLUSIVE")
        assert await search(ingested, "walnut") == expected
        assert INDEX.stat().st_ino == inode


async def test_first_searches_can_run_at_once(ingested):
    def run():
        command = [*COMMAND, "search", "export"]
        processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
        return [len(json.loads(process.communicate()[0])["hits"]) for process in processes]

    counts = []

    async def here():
        counts.append(len(await search(ingested, "export")))

    async with anyio.create_task_group() as tasks:
        for _ in range(3):
            tasks.start_soon(here)
        elsewhere = await anyio.to_thread.run_sync(run)
    assert counts + elsewhere == [2] * 6


async def test_rows_of_the_original_pass_the_gate_first():
    secret = "glpat-" + "x7Kq9" * 4
    keys = {"source_key": "a" * 64, "tool": "omp", "project_key": "b" * 64}
    keys |= {"record_type": "session", "format": "jsonl"}
    text = f"[user] Walnut's deploy fails with {secret}\n[assistant] {ANSWER}"
    row = {"candidate_id": "c" * 64, "session_key": "d" * 64, "text": text, "root_cause": secret}
    LEDGER.mkdir(parents=True)
    (LEDGER / "candidates.jsonl").write_bytes(jsonl(keys | row | {"topic": "walnut / deploy"}))
    source = {"session_hash": "d" * 64, "candidate_count": 1, "error": f"bad line: {secret}"}
    (LEDGER / "manifest.jsonl").write_bytes(jsonl(keys | source))
    settings = Settings(privacy=Rules(terms=("Walnut",)))
    [hit], [episode] = await search(settings, "deploy"), show(settings, "ccc")
    everything = f"{hit} {episode} {status(settings)} {INDEX.read_bytes()}".lower()
    assert secret.lower() not in everything
    assert "walnut" not in everything


async def test_a_piped_search_of_a_current_index_imports_nothing_heavy(ingested):
    await search(ingested, "walnut")
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "search", "walnut"]
    result = await anyio.run_process(command)
    imported = {line.split("|")[-1].strip() for line in result.stderr.decode().splitlines()}
    assert "aiosqlite" in imported
    assert not imported & {"rich", "structlog", "re2", "yaml", "asyncingest.engine"}
