"""Sources that change, move or fail. None loses or doubles a candidate."""

import dataclasses
import gzip
import os
import shutil
import tarfile

import pytest
import zstandard

from asyncingest.sources import registry
from asyncingest.sources.tools import hindsight_api
from asyncingest.sources.tools.opencode import database
from tests.hindsight_server import HindsightServer, memory
from tests.ledgers import (
    HOME,
    LEDGER,
    assert_as_fresh,
    assert_sound,
    manifest,
    run,
    skip_syncs,
    talk,
    trust_stamps,
    words,
)
from tests.sources.opencode_store import Store, text
from tests.support import omp_turns, write_session

LATER = "2026-09-02T10:00:00.000Z"


@pytest.fixture(autouse=True)
def without_waiting(monkeypatch):
    skip_syncs(monkeypatch)
    trust_stamps(monkeypatch)


@pytest.fixture
def path():
    written = write_session(HOME, "s", *talk("one", "two"))
    run()
    return written


@pytest.fixture
def store():
    written = Store(HOME)
    written.session("ses_a", *talk("a1"))
    written.session("ses_b", *talk("b1"))
    run()
    return written


@pytest.fixture
def while_reading(monkeypatch):
    """Have an adapter take the next of some actions after the first message of each reading."""

    def install(name, *actions):
        real, waiting = registry.adapter(name), list(actions)

        def interleaved(messages):
            yield next(messages)
            if waiting:
                waiting.pop(0)()
            yield from messages

        def read(item):
            session = real.read(item)
            session.messages = interleaved(iter(session.messages))
            return session

        monkeypatch.setitem(registry.adapters(), name, dataclasses.replace(real, read=read))

    return install


def append(path, *topics):
    with path.open("ab") as file:
        file.write(omp_turns(*talk(*topics), time=LATER))


def add_turns(store, session, topic):
    for role, turn in zip(("user", "assistant"), talk(topic), strict=True):
        store.message(session, role, text(turn))


def assert_recovers(expected, **options):
    assert run(**options).errors == 0
    assert words() == expected
    assert_as_fresh(**options)


def test_a_file_that_grows_while_it_is_read_is_read_again(path, while_reading):
    append(path, "three")
    while_reading("omp", lambda: append(path, "four"))
    assert_recovers(["four", "one", "three", "two"])


def test_a_file_that_never_rests_keeps_its_last_good_candidates(path, while_reading):
    append(path, "x")
    while_reading("omp", *[lambda: append(path, "x")] * 3)
    assert (run().failed, words()) == (1, ["one", "two"])
    assert_recovers(["one", "two", *"xxxx"])


def test_a_file_that_is_moved_while_it_is_read_is_found_by_the_next_run(path, while_reading):
    append(path, "three")
    while_reading("omp", lambda: path.rename(path.with_name("moved.jsonl")))
    assert (run().failed, words()) == (0, ["one", "two"])
    assert_recovers(["one", "three", "two"])


def test_a_rewrite_at_the_same_size_and_mtime_is_noticed(path):
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"two", b"six"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_recovers(["one", "six"])


def test_a_file_that_is_rewritten_under_another_project_replaces_its_row(path):
    write_session(HOME, "s", *talk("one", "two"), cwd="/srv/moved")
    assert_recovers(["one", "two"])


@pytest.mark.parametrize("is_kept", [False, True], ids=["moved", "copied"])
@pytest.mark.parametrize(
    ("suffix", "pack"), [("", bytes), (".gz", gzip.compress), (".zst", zstandard.compress)]
)
def test_a_file_in_another_place_or_form_is_unchanged(path, suffix, pack, is_kept):
    path.with_name(f"other.jsonl{suffix}").write_bytes(pack(path.read_bytes()))
    if not is_kept:
        path.unlink()
    summary = run()
    assert (summary.discovered, summary.unchanged, summary.gone) == (1, 1, 0)
    assert_as_fresh()


def test_a_file_that_moves_and_grows_at_once_keeps_one_row(path):
    append(path.rename(path.with_name("moved.jsonl")), "three")
    assert_recovers(["one", "three", "two"])


def test_an_older_copy_neither_doubles_nor_replaces_the_newer_even_once_that_is_gone(path):
    shutil.copy(path, path.with_name("backup.jsonl"))
    append(path, "three")
    assert_recovers(["one", "three", "two"])
    path.unlink()
    for options in ({}, {"rehash": True}, {"max_text": 0}):
        run(**options)
        assert words() == ["one", "three", "two"]


def test_a_backup_archive_doubles_nothing(path):
    with tarfile.open("backup.tar", "w") as archive:
        archive.add(HOME)
    append(path, "three")
    run()
    run(home=(), paths=(HOME.with_name("backup.tar"),))
    assert_recovers(["one", "three", "two"])


@pytest.mark.parametrize("kept_lines", [0, 1], ids=["nothing", "header"])
def test_an_emptied_file_counts_as_gone_until_it_is_restored(path, kept_lines):
    content = path.read_bytes()
    path.write_bytes(b"".join(content.splitlines(True)[:kept_lines]))
    for _ in range(2):
        summary = run()
        assert (summary.gone, summary.errors, words()) == (1, 0, ["one", "two"])
    path.write_bytes(content)
    assert_recovers(["one", "two"])


@pytest.mark.parametrize("garbage", [b"<html>Sign in</html>\n", bytes(4096)], ids=["html", "zeros"])
def test_a_file_that_is_garbage_for_one_run_keeps_its_candidates(path, garbage):
    content = path.read_bytes()
    path.write_bytes(garbage)
    assert (run().failed, words()) == (1, ["one", "two"])
    path.write_bytes(content)
    assert_recovers(["one", "two"])


def test_a_compressed_copy_that_is_still_being_written_leaves_no_error_behind(path):
    packed, whole = path.with_suffix(".jsonl.gz"), gzip.compress(path.read_bytes())
    packed.write_bytes(whole[:-30])
    assert (run().failed, words()) == (1, ["one", "two"])
    packed.write_bytes(whole)
    path.unlink()
    assert_recovers(["one", "two"])


def test_a_folder_that_is_away_for_one_run_loses_nothing(path):
    (HOME / ".omp").rename("away")
    assert (run().gone, words()) == (1, ["one", "two"])
    os.rename("away", HOME / ".omp")
    assert run().unchanged == 1
    assert_as_fresh()


def test_a_transaction_is_read_only_once_it_is_committed(store):
    store.db.execute("BEGIN IMMEDIATE")
    add_turns(store, "ses_a", "a2")
    assert (run().failed, words()) == (0, ["a1", "b1"])
    store.db.execute("COMMIT")
    assert_recovers(["a1", "a2", "b1"])


def test_a_commit_during_a_reading_is_read_by_the_next_run(store, while_reading):
    add_turns(store, "ses_a", "a2")
    while_reading("opencode", lambda: add_turns(store, "ses_a", "a3"))
    assert (run().failed, words()) == (0, ["a1", "a2", "b1"])
    assert_recovers(["a1", "a2", "a3", "b1"])


def test_a_session_deleted_from_a_database_is_gone_and_kept(store):
    store.db.execute("DELETE FROM session WHERE id = 'ses_b'")
    assert (run().gone, words()) == (1, ["a1", "b1"])


def test_a_locked_database_keeps_its_sessions(monkeypatch):
    monkeypatch.setattr(database, "LOCK_SECONDS", 0.01)
    store = Store(HOME)
    store.db.execute("PRAGMA journal_mode = DELETE")
    store.session("ses_a", *talk("a1"))
    run()
    add_turns(store, "ses_a", "a2")
    store.db.execute("BEGIN EXCLUSIVE")
    summary = run()
    assert (summary.failed, summary.gone, words()) == (1, 0, ["a1"])
    assert {row["error"] for row in manifest()} == {"", "database_locked"}
    assert_sound()
    store.db.execute("COMMIT")
    assert_recovers(["a1", "a2"])


def test_a_database_that_is_moved_keeps_its_rows(store):
    store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    store.db.close()
    store.path.rename(store.path.with_name("opencode-beta.db"))
    assert run().unchanged == 2
    assert_as_fresh()


@pytest.mark.parametrize("is_first_run", [False, True])
def test_hindsight_failing_on_page_three_keeps_all_that_was_ever_read(is_first_run, monkeypatch):
    monkeypatch.setattr(hindsight_api, "PAUSES", (0,))
    with HindsightServer({"shop": [memory(f"m{n}") for n in range(6)]}, page_cap=2) as server:
        if not is_first_run:
            run(hindsight_url=server.url)
        server.intercept = lambda request: request.offset == 4 and (500, {}, {})
        summary = run(hindsight_url=server.url)
        assert (summary.failed, summary.gone) == (1, 0)
        assert summary.candidates == (4 if is_first_run else 6)
        assert_sound(LEDGER)
        server.intercept = lambda request: None
        summary = run(hindsight_url=server.url)
        assert (summary.errors, summary.candidates) == (0, 6)
        assert_as_fresh(hindsight_url=server.url)
