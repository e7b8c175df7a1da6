"""Where the CPU step runs: in threads of this process, or in worker processes."""

import os
import pickle
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import cached_property

import anyio
import anyio.to_thread
import msgspec

from asyncingest.engine.jobs import Job, Outcome
from asyncingest.engine.recipe import Recipe
from asyncingest.engine.worker import receive, send
from asyncingest.ledger.store import Store

Runner = Callable[[list[Job]], Awaitable[list[Outcome]]]

# Below this, workers take longer to start than they save.
_WORTH_WORKERS = 48 << 20
_MOST_WORKERS = 8
_PIPE_BYTES = 1 << 20
_WORKER_CODE = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from asyncingest.engine.worker import serve; serve(int(sys.argv[1]))"
)
_decode = msgspec.msgpack.Decoder(list[Outcome]).decode


def default_workers(job_bytes: int) -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, _MOST_WORKERS) if cores > 1 and job_bytes > _WORTH_WORKERS else 0


class Threads:
    def __init__(self, recipe: Recipe, store: Store) -> None:
        self._recipe, self._store = recipe, store
        self._limiter = anyio.CapacityLimiter(store.settings.concurrency)

    async def __call__(self, jobs: list[Job]) -> list[Outcome]:
        return await anyio.to_thread.run_sync(
            self._step, jobs, abandon_on_cancel=True, limiter=self._limiter
        )

    @cached_property
    def _step(self) -> Callable[[list[Job]], list[Outcome]]:
        from asyncingest.engine.step import Step

        return Step(self._recipe, self._store.gate)


@asynccontextmanager
async def processes(recipe: Recipe, count: int) -> AsyncIterator[Runner]:
    """Start *count* workers. One that dies is replaced, and fails only the source to blame."""
    workers = [_Worker(recipe) for _ in range(count)]
    idle, free, threads = list(workers), anyio.Semaphore(count), anyio.CapacityLimiter(count)

    async def run(jobs: list[Job]) -> list[Outcome]:
        async with free:
            worker = idle.pop()
            try:
                return await anyio.to_thread.run_sync(
                    worker.run, jobs, abandon_on_cancel=True, limiter=threads
                )
            except (EOFError, OSError):
                worker.restart()
            finally:
                idle.append(worker)
        return await one_by_one(run, jobs)

    try:
        yield run
    finally:
        for worker in workers:
            worker.stop()


async def one_by_one(run: Runner, jobs: list[Job]) -> list[Outcome]:
    """Find the job that killed a worker. Each runs once more, as the cause may lie outside."""
    if len(jobs) == 1 and jobs[0].is_retry:
        return [Outcome(error="worker_died")]
    return [(await run([msgspec.structs.replace(job, is_retry=True)]))[0] for job in jobs]


class _Worker:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._start()

    def run(self, jobs: list[Job]) -> list[Outcome]:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        while self._unsent:
            send(requests, self._unsent.pop())
        send(requests, pickle.dumps(jobs))
        return _decode(receive(replies))

    def restart(self) -> None:
        self.stop()
        self._start()

    def stop(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()

    def _start(self) -> None:
        self._unsent = [pickle.dumps(self._recipe)]
        self._process = subprocess.Popen(
            [sys.executable, "-c", _WORKER_CODE, str(os.getpid()), *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # A traceback could quote session text.
            pipesize=_PIPE_BYTES,
            process_group=0,  # Ctrl-C is for the parent, which checkpoints and then stops it.
        )
