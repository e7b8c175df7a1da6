"""Keep the ledger current: a small pass for each change, and a rescan and a fold now and then."""

import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio
import msgspec
from anyio.abc import TaskGroup

from asyncingest import log
from asyncingest.conversation import now
from asyncingest.engine import metrics, run
from asyncingest.engine.pipeline import Pass
from asyncingest.engine.progress import Progress
from asyncingest.engine.recipe import recipe_for
from asyncingest.engine.summary import Summary, summarise
from asyncingest.engine.writer import Writer
from asyncingest.errors import UsageError
from asyncingest.ledger.files import CANDIDATES
from asyncingest.ledger.lock import LedgerInUseError
from asyncingest.ledger.store import Store
from asyncingest.settings import Settings
from asyncingest.sources.adapter import Origin
from asyncingest.stamps import take_stamp
from asyncingest.watch.changes import Files, Servers, lists_recent, pause_after
from asyncingest.watch.sharing import SharedLedger

_TURN_SECONDS = 0.06  # Between holds of the lock, so that a waiting writer gets it.
_RECENT_SECONDS = 5  # A row is dated a little before it is committed.
_MOST_POSTPONEMENTS = 5
_LEAST_FOLD_CHANGES = 1000
_LEAST_FOLD_BYTES = 16 << 20
_EXIT_WAIT_SECONDS = 1


async def watch(
    settings: Settings,
    until: Callable[[], Awaitable[object]],
    rescan_every: float | None = None,
    progress: Progress | None = None,
) -> Summary | None:
    """Follow the sources until *until* returns, then write the final files.

    There is no summary if the first pass was still under way, or another writer has the ledger.

    :raises IngestError: if the watch cannot start, or the ledger cannot be written
    """
    if not settings.write:
        raise UsageError("watch keeps a ledger current, so it has no dry run. Add --write.")
    tasks = anyio.create_task_group()
    watching = _Watch(settings, rescan_every, progress or Progress(), tasks)
    run.start("watch", settings)
    try:
        async with tasks:
            tasks.start_soon(watching.run)
            await until()
            tasks.cancel_scope.cancel()
        return await watching.finish()
    except ExceptionGroup as group:
        raise log.first_cause(group) from None
    finally:
        watching.ledger.close()


class _Watch:
    def __init__(
        self, settings: Settings, rescan_every: float | None, progress: Progress, tasks: TaskGroup
    ) -> None:
        self._recipe = recipe_for(settings)
        self.ledger = SharedLedger(settings, self._recipe.rules_digest)
        self._progress, self._rescan_every = progress, rescan_every
        self._files = Files(tasks, settings, self._note_change, self._rescan_now)
        self._servers = Servers(tasks, settings, rescan_every, self._rescan_now)
        self._started_at = now()
        self._has_caught_up = False
        self._keys_met: set[str] = set()

        self._wake = anyio.Event()
        self._changed: dict[str, Origin] = {}
        self._listed_at: dict[str, float] = {}
        """When each database was last listed. One that is new is read whole."""

        self._rescan_due = self._fold_due = 0.0
        self._postponements_left = _MOST_POSTPONEMENTS
        self._rescan = anyio.CancelScope()
        self._unfolded = 0

    async def run(self) -> None:
        try:
            await self._catch_up()
            while True:
                await anyio.sleep(_TURN_SECONDS)
                self._wake = anyio.Event()
                if self._changed:
                    await self._read_changes()
                if self.ledger.was_loaded or anyio.current_time() >= self._rescan_due:
                    await self._rescan_unless_busy()
                with anyio.CancelScope(deadline=self._rescan_due):
                    await self._wake.wait()
        finally:
            self._files.close()

    async def finish(self) -> Summary | None:
        if self._has_caught_up:
            with suppress(LedgerInUseError):  # Whoever has it will fold.
                async with self.ledger.held(_EXIT_WAIT_SECONDS) as store:
                    store.run_at = self._started_at
                    return await run.finish(store, list(self._keys_met), self._progress)
        return None

    def _note_change(self, origin: Origin) -> None:
        self._changed[origin.path] = origin
        self._wake.set()
        if self._postponements_left:
            self._rescan.cancel()

    def _rescan_now(self) -> None:
        self._rescan_due, self._postponements_left = 0, 0
        self._wake.set()

    def _next_time(self, cost: float) -> float:
        return anyio.current_time() + pause_after(cost, self._rescan_every)

    async def _catch_up(self) -> None:
        self._rescan_due = math.inf
        async with self.ledger.held() as store:
            await self._read_everything(store)
            await self._fold(store)
        self._has_caught_up = True
        self._rescan_due = min(self._rescan_due, self._next_time(0))
        # Those options are for the backlog. One change is read soonest in this process.
        self.ledger.settings = msgspec.structs.replace(
            self.ledger.settings, workers=None, scheduler=None, rehash=False
        )
        log.event("watch_started", sources=len(self._keys_met))

    async def _read_changes(self) -> None:
        async with self.ledger.held() as store:
            origins, self._changed = list(self._changed.values()), {}
            started = time.time()
            since = {path: at - _RECENT_SECONDS for path, at in self._listed_at.items()}
            self._note_listed(origins, started)
            progress = self._progress
            progress.restart()
            writer = await self._read(Pass(store, self._recipe, progress, since), origins, set())
            seconds = round(time.time() - started, 3)
            log.event("changes_read", sources=progress.sources, seconds=seconds)
            self._unfolded += progress.sources
            self._fold_due = max(self._fold_due, self._next_time(0))
            if writer.has_released:
                self._rescan_now()
            if self._is_fold_paid_for(store):
                await self._fold(store)

    def _note_listed(self, origins: list[Origin], at: float) -> None:
        self._listed_at.update({origin.path: at for origin in origins if lists_recent(origin)})

    def _is_fold_paid_for(self, store: Store) -> bool:
        """A fold rewrites everything. Spread over this many changes, that is a constant cost."""
        most_bytes = max(_LEAST_FOLD_BYTES, take_stamp(store.folder / CANDIDATES)[0])
        most_changes = max(_LEAST_FOLD_CHANGES, len(store.sources) // 2)
        return store.partials.size > most_bytes or self._unfolded > most_changes

    async def _rescan_unless_busy(self) -> None:
        """Rescan, but give way to a change, unless that has happened too often."""
        await anyio.sleep(_TURN_SECONDS)
        self._rescan_due = math.inf
        async with self.ledger.held() as store:
            started = time.process_time()
            with anyio.CancelScope() as self._rescan:
                await self._read_everything(store)
            if self._rescan_due:  # Otherwise another has been called for meanwhile.
                self._rescan_due = self._next_time(time.process_time() - started)
                was_postponed = self._rescan.cancelled_caught
                left = self._postponements_left - 1 if was_postponed else _MOST_POSTPONEMENTS
                self._postponements_left = left
            if store.is_changed and not self._changed and anyio.current_time() > self._fold_due:
                await self._fold(store)

    async def _read_everything(self, store: Store) -> None:
        self.ledger.was_loaded, started, progress = False, time.time(), self._progress
        progress.restart()
        with progress.stage("discover"):
            found = await self._files.discover()
        progress.unrecognised = len(found.unrecognised)
        if not found.origins and not self._has_caught_up:
            run.report_nothing_found(found, store.settings, progress)
        with progress.stage("read"):
            whole = Pass(store, self._recipe, progress)
            writer = await self._read(whole, *self._servers.as_polled(found))
        self._keys_met = set(writer.seen)
        self._note_listed(found.origins, started)
        summary = summarise(store, writer.seen, progress)
        metrics.write(store.settings, summary, progress)
        log.event("rescan_finished", "debug", sources=progress.sources, failed=summary.failed)

    async def _read(self, reading: Pass, origins: list[Origin], tools: set[str]) -> Writer:
        try:
            return await reading.run(origins, tools)
        finally:  # A pass that is cut short has still replaced rows, which the summary must count.
            self._keys_met.update(reading.writer.seen)

    async def _fold(self, store: Store) -> None:
        started = time.perf_counter()
        with anyio.CancelScope(shield=True):
            await run.fold_store(store)
        _ = store.holdings, store.gate, store.find("")  # Or the next change would wait for them.
        seconds = time.perf_counter() - started
        self._unfolded, self._keys_met = 0, self._keys_met & store.sources.keys()
        self._fold_due = self._next_time(seconds)
        log.event("ledger_folded", seconds=round(seconds, 3))
