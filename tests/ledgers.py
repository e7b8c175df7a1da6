"""Run the engine in this process, interrupt it, and compare the ledgers that it leaves."""

import errno
import itertools
import os
from contextlib import contextmanager
from pathlib import Path

import anyio
import pytest

from asyncingest.engine import pipeline
from asyncingest.engine.run import ingest
from asyncingest.errors import IngestError
from asyncingest.ledger.reader import Ledger
from asyncingest.ledger.verify import verify
from asyncingest.settings import Settings
from tests.support import jsonl, rows

HOME, LEDGER = Path("home"), Path("ledger")
FINALS = ("manifest.jsonl", "candidates.jsonl", "rejected.jsonl", "source-article-map.jsonl")
AT_REST = {*FINALS, "run-summary.md", "ledger.json", ".gitignore", "cache.sqlite", "writer.lock"}
ARGUMENTS = ("--home", HOME, "--output-dir", LEDGER, "--write")


def run(folder=LEDGER, **options):
    HOME.mkdir(exist_ok=True)
    given = {"home": (HOME,), "output_dir": Path(folder), "write": True} | options
    return anyio.run(ingest, Settings(**given))


def talk(*words):
    """Return a request and an answer for each word, long enough to be an episode."""
    return [
        turn
        for word in words
        for turn in (
            f"Why does the {word} job stall after the queue restarts?",
            f"The {word} consumer never resubscribes. " + "It needs a reconnect handler. " * 14,
        )
    ]


def words(folder=LEDGER):
    """Return the word of each of `talk`'s episodes in a ledger, finished or not."""
    with Ledger(Path(folder)) as ledger:
        return sorted(candidate.text.split()[4] for candidate in ledger.candidates())


def manifest(folder=LEDGER):
    return rows(Path(folder, "manifest.jsonl"))


def edit_rows(name, change):
    """Replace each row of one of the ledger's files by what *change* makes of it."""
    (LEDGER / name).write_bytes(jsonl(*map(change, rows(LEDGER / name))))


def state(folder=LEDGER):
    """Return all in which equal ledgers agree."""
    found = {name: rows(Path(folder, name)) for name in FINALS}
    for row in itertools.chain(*found.values()):
        row.pop("run_at", None)
        if row.get("parse_status") in ("processed", "skipped"):
            row["parse_status"] = "unchanged"
    return found


def snapshot(folder=LEDGER):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


def assert_sound(folder=LEDGER):
    assert verify(Path(folder)).findings == []


def assert_as_fresh(**options):
    """The ledger is what one run over today's sources writes."""
    fresh = next(path for n in itertools.count() if not (path := Path(f"fresh-{n}")).exists())
    run(fresh, **options)
    assert state() == state(fresh)
    assert_sound()


def trust_stamps(monkeypatch):
    """Spare a test the wait for its files to age. A run lies between any two of its writes."""
    monkeypatch.setattr(pipeline, "is_settled", lambda stamp: True)


def skip_syncs(monkeypatch):
    """Waiting for the disk is most of a small run, and matters only if the power fails."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@contextmanager
def failing_at(step):
    """Make the disk fail at the sync, rename or deletion with this number, counted from 0."""
    steps = itertools.count()

    def failing(real):
        def call(*arguments, **options):
            if next(steps) == step:
                raise OSError(errno.EIO, os.strerror(errno.EIO))
            return real(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in ((os, "fsync"), (Path, "replace"), (Path, "unlink")):
            patch.setattr(owner, name, failing(getattr(owner, name)))
        yield


def interrupt(**options):
    """Leave a run with all of its changes checkpointed, and none of them folded."""

    def refuse(*_):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    with pytest.MonkeyPatch.context() as patch, pytest.raises(IngestError):
        patch.setattr(Path, "replace", refuse)
        run(**options)
    assert (LEDGER / "manifest.partial.jsonl").exists()
