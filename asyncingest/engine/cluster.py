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

CONNECT_SECONDS = 5
WORKERLESS_SECONDS = 60
_CHECK_SECONDS = 2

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
        raise IngestError("--scheduler needs Dask: pip install 'asyncingest[dask]'.") from None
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
                if None in replies.values():
                    raise IngestError(_REFUSED)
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
            future = self._client.submit(self._task, *arguments, pure=False)
            while not future.done():
                with anyio.move_on_after(_CHECK_SECONDS) as waiting:
                    await future.exception()
                if waiting.cancelled_caught:
                    await self._require_workers()
            reply = await future
        except self._lost:
            raise IngestError(_UNREACHABLE) from None
        if reply is None:
            raise IngestError(_REFUSED)
        outcomes = msgspec.msgpack.decode(reply, type=list[Outcome])
        if any(map(_is_unseen, jobs, outcomes)):
            raise IngestError(_OTHER_FILES)
        return outcomes

    async def _require_workers(self) -> None:
        with anyio.move_on_after(WORKERLESS_SECONDS):
            while not await self._client.nthreads():  # noqa: ASYNC110 - it sends no event.
                await anyio.sleep(0.1)
            return
        raise IngestError(_NO_WORKERS)


def _is_unseen(job: Job, outcome: Outcome) -> bool:
    """Tell a file that only the worker lacks from one that has vanished."""
    return not (outcome.source_key or outcome.error) and os.path.exists(job.item.path)


def _task() -> Callable[[str, bytes, bytes], bytes | None]:
    # A nested function travels as code. So the scheduler needs no asyncingest, and a worker
    # with none, or with another release, can still say so.
    def asyncingest_step(version: str, recipe: bytes, jobs: bytes) -> bytes | None:
        try:
            import asyncingest.engine.cluster
        except ImportError:
            return None
        if asyncingest.__version__ != version:
            return None
        return asyncingest.engine.cluster.serve(recipe, jobs)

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
