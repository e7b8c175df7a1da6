"""The bounds on readers, and what a file that changes under one does."""

import dataclasses
import os
import threading
import time

import anyio
import pytest

import asyncingest
from asyncingest.sources import registry
from tests.support import omp_turns, rows, write_session

pytestmark = pytest.mark.anyio

SOURCES = 120


@pytest.fixture
def home(tmp_path):
    for number in range(SOURCES):
        write_session(tmp_path / "home", f"s{number}")
    return tmp_path / "home"


@pytest.fixture
def on_read(monkeypatch):
    """Have the OMP adapter call a function before it reads each file."""

    def install(function):
        real = registry.adapter("omp")

        def read(item):
            function(item)
            return real.read(item)

        monkeypatch.setitem(registry.adapters(), "omp", dataclasses.replace(real, read=read))

    return install


@pytest.mark.parametrize("concurrency", [1, 4])
async def test_as_many_readers_as_allowed_run_at_once_and_no_more(home, on_read, concurrency):
    active, counts = set(), []
    all_are_in = threading.Event()

    def note(item):
        active.add(item.path)
        counts.append(len(active))
        if len(active) == concurrency:
            all_are_in.set()
        all_are_in.wait(30)
        time.sleep(0.002)  # Room for a reader too many to join.
        active.remove(item.path)

    on_read(note)
    summary = await asyncingest.ingest(home=[home], concurrency=concurrency, checkpoint_every=2)
    assert (summary.processed, max(counts)) == (SOURCES, concurrency)


async def test_a_stalled_writer_stalls_the_readers(home, on_read, monkeypatch):
    read, is_stalled, go_on, fsync = [], threading.Event(), threading.Event(), os.fsync

    def slow_disk(descriptor):
        if read:
            is_stalled.set()
            go_on.wait(30)
        fsync(descriptor)

    async def watch():
        await anyio.to_thread.run_sync(is_stalled.wait)
        await anyio.sleep(0.3)  # Unbounded readers would be done long before this.
        counts.append(len(read))
        go_on.set()

    counts = []
    on_read(read.append)
    monkeypatch.setattr(os, "fsync", slow_disk)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(watch)
        await asyncingest.ingest(home=[home], write=True, concurrency=3, checkpoint_every=1)
    # One with the writer, one with each reader, and as many in the channel.
    assert counts[0] <= 1 + 3 + 3
    assert len(read) == SOURCES


async def test_a_file_that_keeps_changing_gives_no_candidates(tmp_path, on_read):
    path = write_session(tmp_path / "home", "s")
    appends = iter(range(4))

    def append(_):
        if next(appends, None) is not None:
            path.write_bytes(path.read_bytes() + omp_turns("More."))

    on_read(append)
    summary = await asyncingest.ingest(home=["home"], write=True)
    [row] = rows(tmp_path / ".agent/kb-ingest/manifest.jsonl")
    assert (summary.failed, summary.candidates) == (1, 0)
    assert row["error"] == "source_changed_during_read"
    # This time it changes once, and the retry succeeds.
    summary = await asyncingest.ingest(home=["home"], write=True)
    assert (summary.processed, summary.errors) == (1, 0)
