"""Run the CPU step on a Dask cluster whose workers see the same files."""

import os
import pickle
from collections.abc import AsyncIterator, Callable
from concurrent.futures import CancelledError
from contextlib import asynccontextmanager, suppress
from functools import cache
from typing import Any

import anyio
import anyio.to_thread
import msgspec

from asyncingest import __version__
from asyncingest.engine.jobs import Job, Outcome
from asyncingest.engine.recipe import Recipe, rules_digest
from asyncingest.engine.runners import Runner, one_by_one
from asyncingest.engine.step import Step
from asyncingest.errors import IngestError

Reply = bytes | str | None
"""A worker's outcomes, the class of its failure, or its refusal."""

CONNECT_SECONDS = 5
WORKERLESS_SECONDS = 60
CHECK_SECONDS = 2

_NO_DASK = "--scheduler needs Dask. In your clone of asyncingest, run `pip install '.[dask]'`."
_UNREACHABLE = (
    "Cannot reach the Dask scheduler. The last checkpoint is intact. Check that it is running "
    "and that --scheduler is its address, like tcp://host:8786, or leave --scheduler out."
)
_NO_WORKERS = (
    "The Dask scheduler has no workers. The last checkpoint is intact. "
    "Start some with `dask worker`, or leave --scheduler out."
)
_REFUSED = (
    "A Dask worker is refused: it has other rules, another version of asyncingest, or none. "
    f"Install asyncingest {__version__} and the same source plugins on every worker, restart "
    "them, and run again."
)
_FAILED = (
    "A Dask worker could not run its task ({}). The last checkpoint is intact. Check that it has "
    "this machine's versions of Python and Dask, and see its log, or leave --scheduler out."
)
_OTHER_FILES = (
    "A Dask worker does not see a file that is here. Mount the sources at the same path on "
    "every worker, or leave --scheduler out."
)


@asynccontextmanager
async def cluster(recipe: Recipe, address: str) -> AsyncIterator[Runner]:
    """Connect to the scheduler at *address*.

    :raises IngestError: here or from the runner, if the cluster is gone or a worker is unfit
    """
    try:
        import distributed
    except ImportError:
        raise IngestError(_NO_DASK) from None
    dask: Any = distributed  # Its client is untyped.
    client = None
    try:
        try:
            client = dask.Client(
                address,
                timeout=CONNECT_SECONDS,
                asynchronous=True,
                set_as_default=False,
                direct_to_workers=False,
            )
            with anyio.fail_after(2 * CONNECT_SECONDS):
                await client
        except Exception:  # Whatever answered there, if anything, was no scheduler.
            raise IngestError(_UNREACHABLE) from None
        client.unsubscribe_topic("print")  # Other users' tasks must not write to our stdout.
        runner = _Remote(dask, client, recipe)
        await runner.check_workers()
        yield runner
    finally:
        if client:
            with anyio.move_on_after(1, shield=True), suppress(OSError):
                await client.close()


class _Remote:
    def __init__(self, dask: Any, client: Any, recipe: Recipe) -> None:
        self._dask, self._client = dask, client
        self._lost = OSError, CancelledError, dask.client.ClosedClientError
        self._recipe = msgspec.msgpack.encode(recipe)
        self._task = _task()
        self._isolating = anyio.Lock()

    async def __call__(self, jobs: list[Job]) -> list[Outcome]:
        if any(job.item.data or job.item.members for job in jobs):
            # These bytes have not been through the gate, so they stay on this machine.
            step = _step(self._recipe)
            assert step
            return await anyio.to_thread.run_sync(step, jobs, abandon_on_cancel=True)
        try:
            return await self._submit(jobs)
        except self._dask.KilledWorker:
            async with self._isolating:  # Two suspects at once could take each other's blame.
                return await one_by_one(self._retry, jobs)

    async def check_workers(self) -> None:
        """Refuse an unfit worker before any work. One that joins later is refused by its task."""
        try:
            await self._require_workers()
            arguments = __version__, self._recipe, pickle.dumps([])
            with anyio.move_on_after(CONNECT_SECONDS):
                replies = await self._client.run(self._task, *arguments, on_error="ignore")
                for reply in replies.values():
                    _outcomes(reply)
        except self._lost:
            raise IngestError(_UNREACHABLE) from None

    async def _retry(self, jobs: list[Job]) -> list[Outcome]:
        try:
            return await self._submit(jobs)
        except self._dask.KilledWorker:
            return await one_by_one(self._retry, jobs)

    async def _submit(self, jobs: list[Job]) -> list[Outcome]:
        try:
            arguments = __version__, self._recipe, pickle.dumps(jobs)
            reply = await self._reply(self._client.submit(self._task, *arguments, pure=False))
        except self._lost:
            raise IngestError(_UNREACHABLE) from None
        outcomes = _outcomes(reply)
        if any(map(_is_unseen, jobs, outcomes)):
            raise IngestError(_OTHER_FILES)
        return outcomes

    async def _reply(self, future: Any) -> Reply:
        """Wait for *future*, but only for as long as it can still finish."""
        has_erred = False
        while True:
            with anyio.move_on_after(CHECK_SECONDS):
                error = await future.exception()
                break
            # Dask's client drops a failure whose traceback it cannot load, and goes on waiting.
            if has_erred:
                return "an error that Dask did not deliver"
            await self._require_workers()
            states = await self._client.scheduler.get_task_status(keys=[future.key])
            has_erred = "erred" in states.values()
        if error and not isinstance(error, self._dask.KilledWorker):
            return type(error).__name__
        reply: Reply = await future
        return reply

    async def _require_workers(self) -> None:
        problem = _UNREACHABLE
        with anyio.move_on_after(WORKERLESS_SECONDS):
            while not await self._client.nthreads():
                problem = _NO_WORKERS
                await anyio.sleep(0.1)
            return
        raise IngestError(problem)


def _outcomes(reply: Reply) -> list[Outcome]:
    if not isinstance(reply, bytes):
        raise IngestError(_FAILED.format(reply) if reply else _REFUSED)
    return msgspec.msgpack.decode(reply, type=list[Outcome])


def _is_unseen(job: Job, outcome: Outcome) -> bool:
    """Tell a file that only the worker lacks from one that has vanished."""
    return not (outcome.source_key or outcome.error) and os.path.exists(job.item.path)


def _task() -> Callable[[str, bytes, bytes], Reply]:
    # A nested function travels as code. So the scheduler needs no asyncingest, and a worker
    # with none, or with another release, can still say so.
    def asyncingest_step(version: str, recipe: bytes, jobs: bytes) -> Reply:
        try:
            import asyncingest.engine.cluster

            if asyncingest.__version__ != version:
                return None
            return asyncingest.engine.cluster.serve(recipe, jobs)
        except ImportError:
            return None
        except BaseException as error:  # Dask would log and send its text, which may be ungated.
            return type(error).__name__

    return asyncingest_step


def serve(recipe: bytes, jobs: bytes) -> bytes | None:
    """Run the step on a worker, or return None if its rules are not those of *recipe*."""
    step = _step(recipe)
    return msgspec.msgpack.encode(step(pickle.loads(jobs))) if step else None


@cache
def _step(encoded: bytes) -> Step | None:
    recipe = msgspec.msgpack.decode(encoded, type=Recipe)
    here = rules_digest(recipe.privacy, recipe.max_text, recipe.exclude_project)
    return Step(recipe) if here == recipe.rules_digest else None
