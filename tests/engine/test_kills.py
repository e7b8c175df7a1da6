"""SIGKILL at seeded moments, and a failing disk at every step. ``KILLS=200`` asks for more."""

import itertools
import json
import os
import random
import shutil
import signal
import time

import pytest

from asyncingest.errors import IngestError
from tests.engine.processes import started
from tests.ledgers import (
    AT_REST,
    HOME,
    LEDGER,
    assert_sound,
    failing_at,
    run,
    state,
    talk,
    trust_stamps,
    words,
)
from tests.support import write_session

KILLS = int(os.environ.get("KILLS", 10))
SESSIONS, BATCH = 24, 4

# Each is a function, the ending of the file that it acts on, and how often every run gets there.
MOMENTS = {
    "checkpoint": ("os.fsync", ".partial.jsonl", 12),
    "rename": ("pathlib.Path.replace", ".jsonl.tmp", 4),
    "deletion": ("pathlib.Path.unlink", ".partial.jsonl", 3),
    "final_write": ("os.fsync", ".jsonl.tmp", 4),
    "any_time": None,
}

DIE = """
import os, pathlib, signal

real, calls, synced = {function}, [], {{}}

def dying(target, *arguments, **options):
    is_descriptor = isinstance(target, int)
    path = os.path.realpath(f"/proc/self/fd/{{target}}" if is_descriptor else target)
    if path.endswith({ending!r}) and os.path.exists(path):
        calls.append(path)
        size = os.path.getsize(path)
        if len(calls) == {call}:
            if is_descriptor:  # As if the kill had come in the middle of this write.
                os.truncate(path, size - int((size - synced.get(path, 0)) * {torn}))
            os.kill(os.getpid(), signal.SIGKILL)
        synced[path] = size
    return real(target, *arguments, **options)

{function} = dying
"""


def write_old(count=SESSIONS):
    for n in range(count):
        write_session(HOME, f"s{n}", *talk(f"old{n}"))
    write_session(HOME, "deleted", *talk("deleted"))
    write_session(HOME, "moved", *talk("moved"))


def write_new(count=SESSIONS):
    """Give each session news, and make every other kind of change too."""
    for n in range(count):
        folder = write_session(HOME, f"s{n}", *talk(f"old{n}", f"new{n}")).parent
    (folder / "deleted.jsonl").unlink()
    (folder / "moved.jsonl").rename(folder / "elsewhere.jsonl")
    write_session(HOME, "short", "hi", "Hello.")


def prepare(is_first_run, count=SESSIONS):
    """Set the stage, and return the ledger that an uninterrupted run leaves."""
    for folder in (HOME, LEDGER, "whole"):
        shutil.rmtree(folder, ignore_errors=True)
    write_old(count)
    if not is_first_run:
        run()
        shutil.copytree(LEDGER, "whole")
    write_new(count)
    run("whole")
    return state("whole")


def kill(moment, workers, chance):
    """Kill a run, and return how many sessions it had reported as checkpointed."""
    prelude = ""
    if MOMENTS[moment]:
        function, ending, calls = MOMENTS[moment]
        call, torn = chance.randint(1, calls), chance.choice([0, chance.random()])
        prelude = DIE.format(function=function, ending=ending, call=call, torn=torn)
    log = []
    with started("--workers", workers, "--checkpoint-every", BATCH, prelude=prelude) as process:
        if not prelude:
            while "checkpoint_written" not in "".join(log[-1:]) and process.poll() is None:
                log.append(process.stderr.readline())
            time.sleep(chance.random() * 0.05)
            process.kill()
        log += process.stderr
        assert process.wait() == -signal.SIGKILL or not prelude
    events = [json.loads(line) for line in log if line.endswith("\n")]
    counts = [event["sources"] for event in events if event["event"] == "checkpoint_written"]
    return max(counts, default=0) - 2  # Two files are not among the growing sessions.


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="needs /proc")
@pytest.mark.parametrize("seed", range(KILLS))
def test_a_kill_costs_only_the_batches_in_flight(seed):
    chance = random.Random(seed)
    moment = list(MOMENTS)[seed % len(MOMENTS)]
    workers, deletes_sources = 2 * (seed % 2), seed % 4 >= 2
    is_first_run = seed % 3 == 1
    expected = prepare(is_first_run)
    before = words()

    safe = kill(moment, workers, chance)
    committed = words()
    assert set(before) <= set(committed)
    assert len(set(committed)) == len(committed)
    assert sum(word.startswith("new") for word in committed) >= safe
    if committed:
        assert_sound()

    if deletes_sources:
        shutil.rmtree(HOME)
        run()
        assert words() == committed
    else:
        assert run().processed <= SESSIONS + is_first_run - max(safe, 0)
        assert state() == expected
    assert_sound()
    assert set(os.listdir(LEDGER)) == AT_REST
    assert os.listdir(".agent/checkpoints") == ["current-task.md"]


def test_a_disk_that_fails_at_any_step_leaves_a_whole_ledger(monkeypatch):
    trust_stamps(monkeypatch)
    expected = prepare(is_first_run=False, count=1)
    for step in itertools.count():
        for folder in (HOME, LEDGER):
            shutil.rmtree(folder)
        write_old(1)
        run()
        write_new(1)
        try:
            with failing_at(step):
                run(checkpoint_every=2)
            break
        except IngestError:
            assert {"deleted", "moved", "old0"} <= set(words())
            assert_sound()
        run()
        assert state() == expected, step
    assert step > 20
