"""From origins to batches of jobs, no faster than the writer takes their results."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

import anyio

from asyncingest.engine.jobs import Job
from asyncingest.settings import Settings
from asyncingest.sources import registry
from asyncingest.sources.adapter import Item, Origin

BATCH_BYTES = 6 << 20
_BATCH_JOBS = 50
_FILE_SHARE = 2


async def batched(jobs: AsyncGenerator[Job], most_jobs: int) -> AsyncGenerator[list[Job]]:
    """Group *jobs*. One with a handle comes alone, and must be done before the next."""
    batch: list[Job] = []
    size = 0
    async with aclosing(jobs):
        async for job in jobs:
            if job.item.handle:
                yield [job]
                continue
            batch.append(job)
            size += _weight(job)
            if size >= BATCH_BYTES or len(batch) >= min(most_jobs, _BATCH_JOBS):
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


async def recent_items(origin: Origin, settings: Settings, since: float) -> AsyncGenerator[Item]:
    split_recent = registry.adapter(origin.adapter).split_recent
    assert split_recent
    async for item in split_recent(Item(origin.adapter, origin.path), settings, since):
        yield item


class Budget:
    """Bounds the bytes between the feeder and the writer."""

    def __init__(self, limit: int) -> None:
        self._free = limit
        self._freed = anyio.Event()

    async def take(self, jobs: list[Job]) -> None:
        while self._free <= 0:
            self._freed = anyio.Event()
            await self._freed.wait()
        self._free -= sum(map(_weight, jobs))

    def give_back(self, jobs: list[Job]) -> None:
        self._free += sum(map(_weight, jobs))
        self._freed.set()


def size_of(origin: Origin) -> int:
    return sum(origin.stamp[::4]) if origin.stamp else 0


def _weight(job: Job) -> int:
    """A file is streamed and mostly skipped, so only a share of it, with a limit, is in flight."""
    return len(job.item.data or b"") or min(job.item.size // _FILE_SHARE, BATCH_BYTES)
