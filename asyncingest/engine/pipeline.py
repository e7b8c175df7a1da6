"""One pass: discover ─> unchanged? ─> bounded readers ─> bounded channel ─> the one writer."""

from collections.abc import AsyncGenerator, Iterable, Mapping
from contextlib import AsyncExitStack, aclosing

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from msgspec.structs import replace

from asyncingest import log
from asyncingest.engine import runners
from asyncingest.engine.feed import BATCH_BYTES, Budget, batched, recent_items, size_of
from asyncingest.engine.jobs import Job, Outcome
from asyncingest.engine.notes import write_checkpoint_note
from asyncingest.engine.places import name_of, origin_key, origin_of, place_in
from asyncingest.engine.progress import Progress
from asyncingest.engine.recipe import Recipe
from asyncingest.engine.writer import ARCHIVE, Failure, Writer
from asyncingest.errors import error_code
from asyncingest.ledger.cache import Visit
from asyncingest.ledger.opening import MOST_STAGED
from asyncingest.ledger.store import Store
from asyncingest.sources import reading, registry
from asyncingest.sources.adapter import Item, Origin
from asyncingest.stamps import is_settled

BYTES_IN_FLIGHT = 64 << 20
_COST_OF_A_SOURCE = 50_000  # In bytes of input that take as long.

Results = tuple[list[Job], list[Outcome]]


class Pass:
    """Brings the ledger's rows up to date with some origins, as far as the partial files."""

    def __init__(
        self,
        store: Store,
        recipe: Recipe,
        progress: Progress,
        since: Mapping[str, float] | None = None,
    ) -> None:
        """Of a container whose path is in *since*, only what changed from then on is read."""
        self._since = since or {}
        self._store, self._recipe, self._progress = store, recipe, progress
        self._settings = store.settings
        self._threads = runners.Threads(recipe, store)
        # A cluster has room for a batch from every reader, however many there are.
        remote = self._settings.concurrency * BATCH_BYTES if self._settings.scheduler else 0
        self._budget = Budget(max(BYTES_IN_FLIGHT, remote))
        self._visits: dict[str, Visit] = {}
        self._since_checkpoint = 0
        self._cursor = ""

    async def run(self, origins: Iterable[Origin], tools: set[str]) -> Writer:
        """Read those of *origins* that changed. Rows of *tools* not met are gone."""
        # One that is read in part must not be stamped as read.
        keyed = {
            origin_key(o): replace(o, stamp=None) if o.path in self._since else o for o in origins
        }
        self.writer = writer = Writer(self._store, keyed, tools)
        try:
            await self._read({k: o for k, o in keyed.items() if not self._is_unchanged(k, o)})
            if writer.has_released:
                visits = {
                    key: self._visits.get(key) or self._store.visits.get(key) for key in keyed
                }
                stale = [key for key, visit in visits.items() if visit and not writer.covers(visit)]
                await self._read({key: keyed[key] for key in stale if key not in writer.failures})
            writer.settle()
            await self._checkpoint()
        except anyio.get_cancelled_exc_class():
            await self._checkpoint()
            raise
        finally:
            await self._store.cache.aclose()
        return writer

    def _is_unchanged(self, key: str, origin: Origin) -> bool:
        visit = self._store.visits.get(key)
        if not visit or visit.stamp != origin.stamp or not origin.stamp or self._settings.rehash:
            return False
        if not self.writer.covers(visit):
            return False
        for place, source_key in visit.keys.items():
            self.writer.reuse(source_key, place)
        self._progress.unrecognised += visit.unrecognised
        return True

    async def _read(self, origins: dict[str, Origin]) -> None:
        if not origins:
            return
        self._progress.total_bytes += sum(map(size_of, origins.values()))
        concurrency = self._settings.concurrency
        send_batch, batches = anyio.create_memory_object_stream[list[Job]]()
        send_results, results = anyio.create_memory_object_stream[Results](concurrency)
        try:
            async with AsyncExitStack() as stack:
                run = await self._runner(stack, list(origins.values()))
                async with results, anyio.create_task_group() as tasks:
                    tasks.start_soon(self._feed, origins, send_batch, send_results.clone())
                    with batches, send_results:  # The last task to close its clone ends a stream.
                        for _ in range(concurrency):
                            tasks.start_soon(_reader, run, batches.clone(), send_results.clone())
                    await self._write(results)
        except ExceptionGroup as group:
            raise log.first_cause(group) from None
        failed = set(map(origin_of, self.writer.failures))
        for key, origin in origins.items():
            if origin.is_container and key not in failed:
                self._remember(key)

    async def _runner(self, stack: AsyncExitStack, origins: list[Origin]) -> runners.Runner:
        if self._settings.scheduler:
            from asyncingest.engine.cluster import cluster

            return await stack.enter_async_context(cluster(self._recipe, self._settings.scheduler))
        workers = self._settings.workers
        if workers is None:
            # One file is never shared out, so workers gain only on the rest.
            largest = max((size_of(o) for o in origins if not o.is_container), default=0)
            job_bytes = sum(map(size_of, origins)) - largest + len(origins) * _COST_OF_A_SOURCE
            workers = runners.default_workers(job_bytes)
        if workers:
            readers = self._settings.concurrency
            pool = runners.processes(self._recipe, min(workers, readers), readers)
            return await stack.enter_async_context(pool)
        return self._threads

    async def _feed(
        self,
        origins: dict[str, Origin],
        batches: MemoryObjectSendStream[list[Job]],
        results: MemoryObjectSendStream[Results],
    ) -> None:
        files = {key: origin for key, origin in origins.items() if not origin.is_container}
        containers = {key: origin for key, origin in origins.items() if origin.is_container}
        async with batches, results:
            for group in (files, containers):  # A slow server must not hold up any file.
                feed = batched(self._jobs(group), self._settings.checkpoint_every)
                async with aclosing(feed):
                    async for jobs in feed:
                        await self._budget.take(jobs)
                        if jobs[0].item.handle:  # It cannot leave this process.
                            await results.send((jobs, await self._threads(jobs)))
                        else:
                            await batches.send(jobs)

    async def _jobs(self, origins: dict[str, Origin]) -> AsyncGenerator[Job]:
        for key, origin in origins.items():
            # The reading comes later still, so a change that it misses will alter the stamp.
            is_stamped = origin.stamp and is_settled(origin.stamp)
            visit = self._visits[key] = Visit(origin.stamp if is_stamped else None, {})
            whole = Item(origin.adapter, origin.path, size=size_of(origin))
            if origin.error:
                self._fail(key, whole, origin.error)
            elif not origin.is_container:
                yield Job(whole, key, self.writer.known_key(key))
            else:
                try:
                    async with aclosing(self._split(origin)) as items:
                        async for item in items:
                            place = place_in(key, item)
                            if item.error:
                                self._fail(place, item, item.error)
                            elif item.adapter:
                                yield Job(item, place, self.writer.known_key(place))
                            else:
                                visit.unrecognised += 1
                except Exception as error:
                    self._fail(key, whole, error_code(error))
                self._progress.unrecognised += visit.unrecognised

    def _split(self, origin: Origin) -> AsyncGenerator[Item]:
        if origin.path in self._since:
            return recent_items(origin, self._settings, self._since[origin.path])
        return reading.split(origin, self._settings)

    async def _write(self, results: MemoryObjectReceiveStream[Results]) -> None:
        progress = self._progress
        async for jobs, outcomes in results:
            with progress.stage("write"):
                for job, outcome in zip(jobs, outcomes, strict=True):
                    self._apply(job, outcome)
                    self._since_checkpoint += 1
                    is_due = self._since_checkpoint >= self._settings.checkpoint_every
                    if is_due or self._store.partials.staged_size > MOST_STAGED:
                        await self._checkpoint()
            self._budget.give_back(jobs)
            progress.advance(results.statistics().current_buffer_used)

    def _apply(self, job: Job, outcome: Outcome) -> None:
        self._progress.sources += 1
        self._progress.bytes += job.item.size
        if outcome.error:
            self._fail(job.place, job.item, outcome.error)
        elif outcome.source_key:
            self.writer.accept(job, outcome)
            self._cursor, key = outcome.source_key, origin_of(job.place)
            self._visits[key].keys[job.place] = outcome.source_key
            if key == job.place:
                self._remember(key)
            if outcome.draft:
                self._progress.count_records(outcome.draft.source, outcome)

    def _remember(self, key: str) -> None:
        if self._visits[key].stamp:
            self._store.note_visit(key, self._visits[key])

    def _fail(self, place: str, item: Item, error: str) -> None:
        tool = registry.adapter(item.adapter).tool if item.adapter else ARCHIVE
        name = name_of(item)
        self.writer.failures[place] = Failure(tool, name, error)
        self._progress.show_failure(name, error)

    async def _checkpoint(self) -> None:
        has_work = self._since_checkpoint or self._store.partials.staged_size
        self._since_checkpoint = 0
        with anyio.CancelScope(shield=True):
            await self._store.checkpoint()
        if has_work and self._settings.write:
            progress, failed = self._progress, len(self.writer.failures)
            progress.checkpoints += 1
            write_checkpoint_note(self._settings, progress, failed, self._cursor)
            log.event(
                "checkpoint_written",
                batch=progress.checkpoints,
                sources=progress.sources,
                failed=failed,
                cursor=self._cursor,
            )


async def _reader(
    run: runners.Runner,
    batches: MemoryObjectReceiveStream[list[Job]],
    results: MemoryObjectSendStream[Results],
) -> None:
    async with batches, results:
        async for jobs in batches:
            await results.send((jobs, await run(jobs)))
