"""A disk, a worker or a pipe that fails, and a second run."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

from asyncingest.errors import IngestError
from tests.engine.processes import finished, started
from tests.engine.waiting import eventually
from tests.ledgers import (
    FINALS,
    HOME,
    LEDGER,
    assert_as_fresh,
    assert_sound,
    manifest,
    run,
    snapshot,
    talk,
    words,
)
from tests.support import write_session


@pytest.fixture
def ordinary_user():
    """A command prefix under which file modes bind, even for root."""
    if os.geteuid():
        return ()
    if not shutil.which("setpriv"):
        pytest.skip("needs setpriv to drop root's capabilities")
    return "setpriv", "--bounding-set", "-dac_override,-dac_read_search", "--"


@pytest.fixture(autouse=True)
def ledger_and_news():
    for n in range(8):
        write_session(HOME, f"old{n}", *talk(f"old{n}"))
    run()
    for n in range(4):
        write_session(HOME, f"new{n}", *talk(f"new{n}"))


def finals():
    return {name: (LEDGER / name).read_bytes() for name in FINALS}


def only_error(log):
    [event] = [e for e in map(json.loads, log.splitlines()) if e["level"] != "info"]
    return event["message"]


@pytest.mark.parametrize(("room", "kept"), [(5000, 10), (20_000, 12)], ids=["checkpoint", "fold"])
def test_a_full_disk_is_one_message_and_leaves_the_ledger_whole(room, kept):
    before = finals()
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    status, output, log = finished("--checkpoint-every", 2, prelude=limit)
    assert (status, output) == (1, "")
    assert "Free some space" in only_error(log)
    assert (finals(), len(words())) == (before, kept)
    assert not list(LEDGER.glob("*.tmp"))
    assert_sound()
    run()
    assert_as_fresh()


def test_a_read_only_folder_is_one_message_and_can_still_be_read(ordinary_user):
    before = snapshot()
    LEDGER.chmod(0o500)
    status, _, log = finished(prefix=ordinary_user)
    LEDGER.chmod(0o700)
    assert status == 1
    assert "Permission denied" in only_error(log)
    for name in ("writer.lock", "cache.sqlite"):  # These hold nothing of the ledger.
        del before[name]
    assert snapshot().items() >= before.items()


def test_a_file_that_is_unreadable_for_one_run_keeps_its_candidates(ordinary_user):
    paths = [next(HOME.rglob(f"{name}.jsonl")) for name in ("old0", "new0")]
    for path in paths:
        path.chmod(0)
    status, output, _ = finished(prefix=ordinary_user)
    assert (status, json.loads(output)["failed"]) == (3, 2)
    assert {row["error"] for row in manifest()} == {"", "permission_denied"}
    assert "old0" in words()
    assert_sound()
    for path in paths:
        path.chmod(0o600)
    assert run().errors == 0
    assert_as_fresh()


def test_a_dying_worker_fails_only_the_source_that_killed_it():
    write_session(HOME, "old0", *talk("old0", "more"))
    fatal = "import os\ndef on_read(path):\n    'old0' in path and os.kill(os.getpid(), 9)\n"
    status, output, _ = finished("--workers", 2, prelude=fatal)
    assert (status, json.loads(output)["failed"], len(words())) == (3, 1, 12)
    assert [row["error"] for row in manifest() if row["error"]] == ["worker_died"]
    assert run().processed == 1
    assert_as_fresh()


def test_a_worker_that_cannot_start_is_one_message_and_fails_no_source():
    write_session(HOME, "new", *talk("new"))
    broken = "import sys\nif sys.argv[0] == '-c':\n    sys.modules['re2'] = None\n"
    status, _, log = finished("--workers", 2, prelude=broken)
    assert status == 1
    assert "--workers 0" in json.loads(log.splitlines()[-1])["message"]
    assert not any(row["error"] for row in manifest())


@pytest.mark.parametrize(("stream", "status"), [("stderr", 0), ("stdout", 1)])
def test_a_closed_pipe_does_not_harm_the_ledger(stream, status):
    reader, writer = os.pipe()
    os.close(reader)
    found, _, log = finished(**{stream: writer})
    os.close(writer)
    assert found == status
    assert all(json.loads(line) for line in (log or "").splitlines())
    assert_as_fresh()


def test_closed_descriptors_do_not_harm_the_ledger():
    closing = "sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"
    assert finished("--workers", 1, prefix=closing)[0] == 0
    assert_as_fresh()


def test_a_second_writer_is_refused_or_waits_and_a_reader_is_not_held_up():
    held = """
        import os, pathlib, time

        def on_read(path):
            pathlib.Path("reading").touch()
            while not os.path.exists("go"):
                time.sleep(0.01)
    """
    with started(prelude=held) as first:
        eventually(Path("reading").exists)
        with pytest.raises(IngestError, match="in use"):
            run(wait=0.1)
        assert run(write=False).processed == 4
        with started("--wait", 60) as second:
            assert "run_started" in second.stderr.readline()
            write_session(HOME, "late", *talk("late"))
            Path("go").touch()
            summaries = [json.loads(p.communicate(timeout=60)[0]) for p in (first, second)]
    assert [summary["processed"] for summary in summaries] == [4, 1]
    assert_as_fresh()


def test_a_refused_writer_leaves_the_holders_temporary_files_alone():
    with FileLock(LEDGER / "writer.lock"):
        (LEDGER / "candidates.jsonl.tmp").touch()
        assert finished(stdout=subprocess.DEVNULL)[0] == 1
        assert (LEDGER / "candidates.jsonl.tmp").exists()
