"""`watch`, as a process. Unless a test says otherwise, no rescan comes to its help."""

import asyncio
import json
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from asyncingest.ledger.reader import Ledger
from asyncingest.search.episodes import search
from asyncingest.search.filters import Filters
from asyncingest.settings import Settings
from tests.engine.waiting import eventually
from tests.hindsight_server import HindsightServer, memory
from tests.sources.opencode_store import Store, text
from tests.support import ANSWER, ASK, COMMAND, cli, omp_turns, rows, write_session

LEDGER = Path(".agent/kb-ingest")


class Watch:
    def __init__(self, *arguments):
        self.log = Path("watch.log")
        self.log.write_bytes(b"")
        command = [*COMMAND, "watch", "--write", "--log-level=debug", "--rescan-every=3600"]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*command, *map(str, arguments)], stdout=subprocess.PIPE, stderr=log
            )

    def events(self, name):
        assert self.process.poll() in (None, 0), self.log.read_text()
        lines = self.log.read_bytes().split(b"\n")[:-1]
        return [event for event in map(json.loads, lines) if event["event"] == name]

    def holds(self, word):
        def has_it():
            assert self.process.poll() is None, self.log.read_text()
            return word in stored()

        return eventually(has_it)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        output = self.process.communicate(timeout=60)[0]
        assert self.process.returncode == 0
        return json.loads(output)


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def start(home):
    started = []

    def start(*arguments):
        started.append(watch := Watch("--home", home, *arguments))
        eventually(lambda: watch.events("watch_started"))
        return watch

    yield start
    for watch in started:
        with watch.process:
            watch.process.kill()


def stored():
    with Ledger(LEDGER) as ledger:
        return "\n".join(candidate.text for candidate in ledger.candidates())


def append(path, word):
    with path.open("ab") as file:
        file.write(omp_turns(f"What about {word}?", ANSWER))


def test_without_write_it_says_so(home):
    done = cli("watch", "--home", home)
    assert done.returncode == 2
    assert "--write" in done.stderr
    assert not LEDGER.exists()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_turns_are_searchable_from_the_partial_files_and_folded_on_exit(home, start, how):
    session = write_session(home, "growing")
    write_session(home, "other")
    watch = start()
    final = (LEDGER / "candidates.jsonl").read_bytes()
    for word in ("aardvark", "bittern"):
        append(session, word)
        eventually(lambda: asyncio.run(search(Settings(), word, Filters(), 5)))  # noqa: B023
    assert (LEDGER / "candidates.jsonl").read_bytes() == final
    assert len(watch.events("rescan_finished")) == 1

    assert watch.stop(how)["discovered"] == 2
    assert not list(LEDGER.glob("*.partial.jsonl"))
    cli("--home", home, "--write", "--output-dir", "plain")
    assert rows(LEDGER / "candidates.jsonl") == rows(Path("plain/candidates.jsonl"))


def test_a_session_that_never_pauses_is_still_read(home, start):
    session = write_session(home, "busy")
    start()
    append(session, "cassowary")

    def grow():
        append(session, "more")
        return "cassowary" in stored()

    eventually(grow)


def test_new_folders_are_noticed_also_where_the_tool_had_none(home, start, tmp_path):
    watch = start()
    first = write_session(home, "first", ASK, f"{ANSWER} dormouse")
    watch.holds("dormouse")

    moved_in = write_session(tmp_path / "elsewhere", "second", ASK, f"{ANSWER} egret")
    moved_in.parent.rename(first.parent.with_name("-moved"))
    watch.holds("egret")
    append(first.parent.with_name("-moved") / "second.jsonl", "ferret")
    watch.holds("ferret")

    shutil.rmtree(home / ".omp")
    again = write_session(home, "third", ASK, f"{ANSWER} gecko")
    watch.holds("gecko")
    append(again, "heron")
    watch.holds("heron")
    assert "dormouse" in stored()


def test_a_place_behind_a_link_is_followed(home, start, tmp_path):
    session = write_session(tmp_path / "disk", "linked")
    (home / ".omp").symlink_to(tmp_path / "disk/.omp")
    watch = start()
    append(session, "ibis")
    watch.holds("ibis")
    assert watch.stop()["discovered"] == 1


def test_of_a_database_only_recent_sessions_are_read_and_the_rest_later(home, start):
    database = Store(home)
    for name in ("ses_a", "ses_b", "ses_c"):
        database.session(name)
    watch = start()
    database.db.execute(
        "UPDATE part SET data = replace(data, 'nightly', 'kestrel') WHERE session_id = 'ses_c'"
    )
    database._clock = int(time.time() * 1000)
    database.message("ses_a", "user", text("What about the jackal?"))
    watch.holds("jackal")
    eventually(lambda: len(watch.events("changes_read")) > 1)  # Its second look.
    assert max(event["sources"] for event in watch.events("changes_read")) == 1
    watch.stop()

    assert "kestrel" not in stored()
    cli("--home", home, "--write")
    assert "kestrel" in stored()


def test_a_database_that_appears_is_read_whole(home, start, tmp_path):
    database = Store(tmp_path / "elsewhere")
    database.session("ses_a", f"{ASK} koala", ANSWER)
    database.db.close()
    watch = start(home)
    database.path.rename(home / "opencode.db")
    watch.holds("koala")


def test_a_rescan_finds_what_makes_no_event_and_a_quiet_ledger_is_folded(home, start, tmp_path):
    target = write_session(tmp_path / "disk", "far")
    link = write_session(home, "near").with_name("far.jsonl")
    link.symlink_to(target)
    watch = start("--rescan-every=0.1", "--metrics-file=kb.prom")
    append(target, "lemur")
    watch.holds("lemur")
    eventually(lambda: b"lemur" in (LEDGER / "candidates.jsonl").read_bytes())
    link.unlink()
    eventually(lambda: "asyncingest_gone 1.0" in Path("kb.prom").read_text())


def test_hindsight_is_polled_and_a_stalled_server_holds_up_no_file(home, start):
    session = write_session(home, "s")
    stalled, released = threading.Event(), threading.Event()

    def stall(_):
        stalled.set()
        released.wait()

    with HindsightServer({"shop": [memory("m1", "The marmot retries thrice.")]}) as server:
        watch = start("--hindsight-url", server.url, "--rescan-every=0.1")
        watch.holds("marmot")
        server.banks["shop"].append(memory("m2", "The narwhal never retries."))
        watch.holds("narwhal")
        rescans = len(watch.events("rescan_finished"))
        eventually(lambda: len(watch.events("rescan_finished")) > rescans + 1)
        server.intercept = stall
        try:
            assert stalled.wait(60)
            append(session, "ocelot")
            watch.holds("ocelot")
            summary = watch.stop()
        finally:
            released.set()
    assert (summary["discovered"], summary["gone"], summary["failed"]) == (3, 0, 0)


def test_forget_promote_ingest_and_merge_work_meanwhile(home, start, tmp_path):
    secret = write_session(home, "secret", ASK, f"{ANSWER} pangolin")
    kept = write_session(home, "kept")
    watch = start()
    append(secret, "quokka")
    watch.holds("quokka")
    with Ledger(LEDGER) as ledger:
        keys = {"pangolin" in c.text: c.episode_key for c in ledger.candidates() if not c.episode}

    assert cli("forget", keys[True], "--write").returncode == 0
    assert cli("init", "--write").returncode == 0
    assert cli("promote", keys[False], "--write").returncode == 0
    named = write_session(tmp_path / "backup", "named", ASK, f"{ANSWER} raccoon")
    assert cli("ingest", named, "--write", "--wait=30").returncode == 0
    write_session(tmp_path / "laptop", "merged", ASK, f"{ANSWER} robin")
    assert cli("--home=laptop", "--output-dir=theirs", "--write").returncode == 0
    assert cli("merge", "theirs", "--write").returncode == 0

    append(secret, "salamander")
    append(kept, "tapir")
    watch.holds("tapir")
    watch.stop()
    everything = b"".join(path.read_bytes() for path in LEDGER.iterdir())
    assert not any(word in everything for word in (b"pangolin", b"quokka", b"salamander"))
    assert all(word in stored() for word in ("raccoon", "robin"))


def test_a_killed_watch_loses_nothing(home, start):
    session = write_session(home, "s")
    watch = start()
    append(session, "urchin")
    watch.holds("urchin")
    watch.process.kill()
    watch.process.wait()
    session.unlink()
    start().stop()
    assert b"urchin" in (LEDGER / "candidates.jsonl").read_bytes()


def test_the_partial_files_are_folded_before_they_outgrow_the_ledger(home, start, tmp_path):
    first = write_session(home, "first")
    watch = start()
    for number in range(1001):
        made = write_session(tmp_path / "elsewhere", f"s{number}")
    made.parent.rename(first.parent.with_name("-many"))
    eventually(lambda: len(rows(LEDGER / "manifest.jsonl")) == 1002)
    assert len(watch.events("rescan_finished")) == 1
