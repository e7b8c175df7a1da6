"""Ctrl-C and SIGTERM. The hooks hold a run for ever, so ending at all is ending in time."""

import json
import os
import signal
from pathlib import Path

import pytest

from tests.engine.processes import started
from tests.engine.waiting import eventually
from tests.ledgers import HOME, LEDGER, assert_as_fresh, assert_sound, run, talk, words
from tests.support import write_session

BUSY = """
import pathlib

def busy(*_):
    pathlib.Path("busy").touch()
    while True:
        pass
"""
IN_A_HUGE_FILE = BUSY + "\ndef on_read(path):\n    path.endswith('huge.jsonl') and busy()\n"
WHEN_WRITTEN = """
from asyncingest.engine.writer import Writer

accept = Writer.accept
Writer.accept = lambda *given: (accept(*given), pathlib.Path("written").touch())
"""
IN_THE_COMPARISON = BUSY + "\nimport asyncingest.ledger.links as links\nlinks.compare = busy\n"
IN_THE_FINAL_WRITE = """
import pathlib
import asyncingest.ledger.fold as fold

def endless(rows):
    pathlib.Path("busy").touch()
    while True:
        yield b" "

fold._lines = endless
"""


def stop(process, cause):
    eventually(Path("busy").exists)
    os.killpg(process.pid, cause)  # As a terminal does.
    output, log = process.communicate(timeout=30)
    events = [json.loads(line) for line in log.splitlines()]  # So there is no traceback.
    assert (process.returncode, output) == (128 + cause, "")
    assert (events[-1]["event"], events[-1]["signal"]) == ("run_interrupted", cause.name)
    assert [event for event in events if event["level"] == "error"] == []
    assert not list(LEDGER.glob("*.tmp"))
    assert_sound()


@pytest.mark.parametrize(("cause", "workers"), [(signal.SIGINT, 2), (signal.SIGTERM, 0)])
def test_a_signal_during_a_huge_file_checkpoints_what_was_read(cause, workers):
    for n in range(50):  # One batch, and half a checkpoint.
        write_session(HOME, f"a{n}", *talk(f"w{n}"))
    write_session(HOME, "z-huge", *talk("huge"))
    with started("--workers", workers, prelude=IN_A_HUGE_FILE + WHEN_WRITTEN) as process:
        eventually(Path("written").exists)
        stop(process, cause)
    assert len(words()) == 50
    assert run().processed == 1
    assert_as_fresh()


@pytest.mark.parametrize("prelude", [IN_THE_COMPARISON, IN_THE_FINAL_WRITE], ids=["cpu", "disk"])
def test_a_signal_during_the_fold_keeps_every_source(prelude):
    write_session(HOME, "a", *talk("first"))
    run()
    write_session(HOME, "b", *talk("second"))
    with started(prelude=prelude) as process:
        stop(process, signal.SIGINT)
    assert words() == ["first", "second"]
    assert run().processed == 0
    assert_as_fresh()


def test_a_busy_worker_does_not_outlive_a_killed_run():
    write_session(HOME, "huge", *talk("huge"))
    with started("--workers", 1, prelude=IN_A_HUGE_FILE) as process:
        eventually(Path("busy").exists)
        process.kill()
    assert run().processed == 1
