"""The writer's ceiling, a worker's rate, merge, and what `watch` costs. See docs/operations.md."""

import argparse
import asyncio
import json
import pickle
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import anyio
import msgspec
import psutil

from asyncingest import log
from asyncingest.engine import run
from asyncingest.engine.jobs import Job, Outcome
from asyncingest.engine.pipeline import Pass
from asyncingest.engine.places import origin_key
from asyncingest.engine.recipe import recipe_for
from asyncingest.engine.step import Step
from asyncingest.search.episodes import search
from asyncingest.search.filters import Filters
from asyncingest.settings import Settings
from asyncingest.sources.adapter import Item
from asyncingest.sources.discovery import discover
from benchmarks.corpora import Corpora
from benchmarks.measure import ASYNCINGEST, SHARED, megabytes, print_table, seconds, start
from benchmarks.talk import Talk

_LIVE_SESSIONS = 100
_IDLE_SECONDS = 60
_TURNS = 20


def throughput(name: str, home: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    ledger = scratch / f"{name}-ledger"
    settings = Settings(home=(home,), repo_root=scratch, output_dir=ledger, write=True)
    jobs = [Job(Item(o.adapter, o.path), origin_key(o)) for o in discover(settings).origins]
    size = megabytes(home)

    def rate(taken: float) -> str:
        return f"{len(jobs) / taken:,.0f} sources/s, {size / taken:,.0f} MB/s"

    step = Step(recipe_for(settings))
    started = time.perf_counter()
    replies = {job.place: msgspec.msgpack.encode(step([job])[0]) for job in jobs}
    worker = time.perf_counter() - started
    writer = min(_with_instant_workers(settings, replies) for _ in range(3))
    team = scratch / f"{name}-team"
    merge = *ASYNCINGEST, "merge", ledger, "--output-dir", team, "--repo-root", scratch, "--write"
    first = seconds(*merge, before=lambda: shutil.rmtree(team, ignore_errors=True), repeats=2)
    yield f"`{name}`: one worker", rate(worker)
    yield f"`{name}`: the writer's ceiling", rate(writer)
    yield f"`{name}`: workers at which the writer limits", f"{worker / writer:.1f}"
    yield f"`{name}`: first merge", rate(first)
    yield f"`{name}`: merge with nothing new", rate(seconds(*merge, repeats=2))


def _with_instant_workers(settings: Settings, replies: dict[str, bytes]) -> float:
    """Time a whole first run in which each reply is ready, and has only to be decoded."""
    decode = msgspec.msgpack.Decoder(Outcome).decode

    async def answer(jobs: list[Job]) -> list[Outcome]:
        pickle.dumps(jobs)
        return [decode(replies[job.place]) for job in jobs]

    shutil.rmtree(settings.ledger_dir, ignore_errors=True)
    with mock.patch.object(Pass, "_runner", mock.AsyncMock(return_value=answer)):
        started = time.perf_counter()
        summary = anyio.run(run.ingest, settings)
    assert summary.discovered == len(replies) and not summary.failed
    return time.perf_counter() - started


class Watched:
    """A `watch` of a corpus, and of a second home whose sessions the benchmark makes grow."""

    def __init__(self, process: subprocess.Popen, live: Path, ledger: Path) -> None:
        self.process, self.ledger = psutil.Process(process.pid), ledger
        self.folder, self.talk = live / ".omp/agent/sessions/-live", Talk()
        self.is_started, self.read = threading.Event(), threading.Semaphore(0)
        threading.Thread(target=self._follow, args=[process.stderr], daemon=True).start()

    def _follow(self, lines) -> None:
        for event in map(json.loads, lines):
            if event["event"] == "watch_started":
                self.name = f"watch, {event['sources']:,} sources"
                self.is_started.set()
            elif event["event"] == "changes_read" and event["sources"]:
                self.read.release(event["sources"])

    def say(self, session: int, words: str, mode: str = "a") -> None:
        records = [{"type": "session", "id": f"live{session}", "cwd": "/srv/live"}] * (mode == "w")
        for role, text in (("user", words), ("assistant", self.talk.text(5))):
            records.append({"type": "message", "message": {"role": role, "content": text}})
        with (self.folder / f"{session}.jsonl").open(mode) as file:
            file.write("".join(json.dumps(record) + "\n" for record in records))

    def latency(self, turn: int) -> float:
        word, settings = f"needle{turn}x", Settings(output_dir=self.ledger)
        started = time.perf_counter()
        self.say(0, f"Where is {word}?", "a" if turn else "w")
        while not asyncio.run(search(settings, word, Filters(), 1)):
            time.sleep(0.02)
        return time.perf_counter() - started

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def memory_after(self, changes: int) -> float:
        """Change each live session in turn. They start over, so the ledger keeps its size."""
        while self.read.acquire(blocking=False):
            pass
        for turn in range(changes // _LIVE_SESSIONS):
            for session in range(_LIVE_SESSIONS):
                self.say(session, self.talk.text(2), "a" if turn % 10 else "w")
            for _ in range(_LIVE_SESSIONS):
                if not self.read.acquire(timeout=5):  # A rescan got there first.
                    break
        return self.process.memory_info().rss / 1e6


@contextmanager
def watching(home: Path, scratch: Path) -> Iterator[Watched]:
    live, ledger = scratch / "live", scratch / "ledger"
    (live / ".omp/agent/sessions/-live").mkdir(parents=True)
    options = "--home", home, "--home", live, "--output-dir", ledger, "--repo-root", scratch
    with start([*ASYNCINGEST, "watch", "--write", *options], stderr=subprocess.PIPE) as process:
        try:
            watched = Watched(process, live, ledger)
            while not watched.is_started.wait(0.1):
                if process.poll() is not None:
                    raise SystemExit("watch did not start")
            yield watched
        finally:
            process.kill()


def watch_costs(homes: list[Path], scratch: Path, scale: float) -> Iterator[tuple[str, str]]:
    with ExitStack() as stack:
        watches = [stack.enter_context(watching(h, scratch / f"watch-{h.name}")) for h in homes]
        # Side by side, and long enough to take in a rescan.
        idle, before = _IDLE_SECONDS * scale, [watched.cpu_seconds() for watched in watches]
        time.sleep(idle)
        shares = [(w.cpu_seconds() - cpu) / idle for w, cpu in zip(watches, before, strict=True)]
        for watched, share in zip(watches, shares, strict=True):
            name = watched.name
            yield f"{name}: idle", f"{share:.2%} of a core"
            watched.latency(0)  # Builds the search index.
            cpu = watched.cpu_seconds()
            taken = [watched.latency(turn) for turn in range(1, _TURNS + 1)]
            cpu = (watched.cpu_seconds() - cpu) / _TURNS
            spread = f"median {statistics.median(taken):.2f} s, worst {max(taken):.2f} s"
            yield f"{name}: from a turn to its search hit", spread
            yield f"{name}: CPU time for a turn", f"{cpu * 1000:.0f} ms"
        step = round(2500 * scale)
        with ThreadPoolExecutor() as pool:  # Side by side too: they mostly wait.
            series = pool.map(lambda each: [each.memory_after(step) for _ in range(4)], watches)
        for watched, sizes in zip(watches, series, strict=True):
            memory = ", ".join(f"{size:.0f}" for size in sizes) + " MB"
            yield f"{watched.name}: memory after each {step:,} of {4 * step:,} changes", memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="keep the corpora in this folder, and reuse them")
    parser.add_argument("--scale", type=float, default=1, help="shrink everything, for a trial")
    options = parser.parse_args()
    log.configure(Settings(log_level="error"))
    with tempfile.TemporaryDirectory() as folder:
        scratch, scale = Path(folder), options.scale
        corpora = Corpora((options.keep or scratch).absolute())

        def rows() -> Iterator[tuple[str, str]]:
            # Invented sessions are mostly visible text, so the same bytes are far more work.
            for name, share in ("large", 1 if SHARED.exists() else 0.1), ("many", 1):
                yield from throughput(name, corpora.standard(name, share * scale), scratch)
            homes = [corpora.standard("many", share * scale) for share in (0.01, 1)]
            yield from watch_costs(homes, scratch, scale)

        print_table("Operations", ["Measure", "Result"], rows())


if __name__ == "__main__":
    main()
