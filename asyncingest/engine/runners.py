"""Where the CPU step runs: in threads of this process, or in worker processes."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from queue import SimpleQueue

import anyio
import anyio.to_thread
import msgspec

from asyncingest.engine.jobs import Job, Outcome
from asyncingest.engine.recipe import Recipe
from asyncingest.engine.worker import READY, receive, send
from asyncingest.errors import IngestError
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
_CANNOT_START = (
    "A worker process cannot start. The last checkpoint is intact. "
    "Reinstall asyncingest, or run again with --workers 0."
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
async def processes(recipe: Recipe, count: int, readers: int) -> AsyncIterator[Runner]:
    """Start *count* workers. One that dies is replaced, and fails only the source to blame.

    :raises IngestError: from the runner, if a worker cannot start
    """
    workers = [_Worker(recipe) for _ in range(count)]
    idle: SimpleQueue[_Worker] = SimpleQueue()
    threads = anyio.CapacityLimiter(readers)

    def exchange(jobs: list[Job]) -> list[Outcome] | None:
        # Threads hand a worker on among themselves, so it never waits for a busy event loop.
        request, worker = pickle.dumps(jobs), idle.get()
        try:
            reply = worker.ask(request)
        finally:
            idle.put(worker)
        return _decode(reply) if reply else None

    async def run(jobs: list[Job]) -> list[Outcome]:
        outcomes = await anyio.to_thread.run_sync(
            exchange, jobs, abandon_on_cancel=True, limiter=threads
        )
        return outcomes or await one_by_one(run, jobs)

    try:
        for worker in workers:
            idle.put(worker)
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
    _process: "subprocess.Popen[bytes]"
    _is_ready: bool

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._lifetime, self._is_wanted = threading.Lock(), True
        self._start()

    def ask(self, request: bytes) -> bytes | None:
        """Return the reply, or None if the process died and another has taken its place."""
        process = self._process
        assert process.stdin and process.stdout
        try:
            if not self._is_ready:
                send(process.stdin, pickle.dumps(self._recipe))
                self._is_ready = receive(process.stdout) == READY
            send(process.stdin, request)
            return receive(process.stdout)
        except (EOFError, OSError, ValueError):  # The last if `stop` has closed the pipes.
            with self._lifetime:
                self._end()
                if not self._is_ready and process.returncode >= 0:
                    raise IngestError(_CANNOT_START) from None
                if self._is_wanted:
                    self._start()
            return None

    def stop(self) -> None:
        with self._lifetime:
            self._is_wanted = False
            self._end()

    def _end(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()

    def _start(self) -> None:
        self._is_ready = False
        self._process = subprocess.Popen(
            [sys.executable, "-c", _WORKER_CODE, str(os.getpid()), *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # A traceback could quote session text.
            pipesize=_PIPE_BYTES,
            process_group=0,  # Ctrl-C is for the parent, which checkpoints and then stops it.
        )
