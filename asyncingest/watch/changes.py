"""Hear of changes to the sources: from the file system, and by polling servers."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import aclosing
from hashlib import sha256
from pathlib import PurePath

import anyio
import anyio.to_thread
import msgspec
import watchfiles
from anyio.abc import TaskGroup, TaskStatus

from asyncingest import log
from asyncingest.errors import error_code
from asyncingest.settings import Settings
from asyncingest.sources import reading, recognition, registry
from asyncingest.sources.adapter import Origin
from asyncingest.sources.discovery import Discovery, discover, origin_at
from asyncingest.sources.walking import walk

_QUIET_MS = 100
_LONGEST_BURST_MS = 300
_SECOND_LOOK_SECONDS = 1
_IDLE_SHARE = 0.003
_SHORTEST_PAUSE, _LONGEST_PAUSE = 30, 600


def pause_after(cost: float, chosen: float | None) -> float:
    """Space out a routine task that took *cost* seconds, so that it takes little of a core."""
    return chosen or min(max(_SHORTEST_PAUSE, cost / _IDLE_SHARE), _LONGEST_PAUSE)


def lists_recent(origin: Origin) -> bool:
    return bool(origin.adapter and registry.adapter(origin.adapter).split_recent)


class Files:
    """Watches each place that exists, and only the nearest folder above one that does not."""

    def __init__(
        self,
        tasks: TaskGroup,
        settings: Settings,
        on_change: Callable[[Origin], None],
        on_upheaval: Callable[[], None],
    ) -> None:
        """*on_upheaval* is called when a place comes or goes, so that `discover` is due again."""
        self._tasks, self._settings = tasks, settings
        self._on_change, self._on_upheaval = on_change, on_upheaval
        self._found = Discovery()
        self._real_paths: dict[str, str] = {}
        """By place."""
        self._approaches: set[str] = set()
        """The places, and every folder above one."""
        self._watched: dict[bool, set[tuple[str, int]]] = {}
        """Folders and their inodes, by whether all below them is watched too."""
        self._has_failed = False
        self._databases: dict[str, Origin] = {}
        self._stop = anyio.Event()

    async def discover(self) -> Discovery:
        """Find every origin. Any change from then on is heard of."""
        if self._has_failed:
            self._watched, self._has_failed = {}, False
        while True:
            found = await anyio.to_thread.run_sync(discover, self._settings, abandon_on_cancel=True)
            wanted = self._plan(found)
            if wanted == self._watched:
                return found
            self._stop.set()
            self._watched, self._stop = wanted, anyio.Event()
            with anyio.CancelScope(shield=True):
                for is_recursive, folders in wanted.items():
                    paths = [path for path, _ in folders]
                    await self._tasks.start(self._listen, paths, is_recursive, self._stop)

    def close(self) -> None:
        self._stop.set()

    def _plan(self, found: Discovery) -> dict[bool, set[tuple[str, int]]]:
        self._found = found
        paths = {place.path for place in found.places if not _is_url(place.path)}
        self._real_paths = {path: os.path.realpath(path) for path in paths}
        places = set(map(PurePath, self._real_paths.values()))
        self._approaches = {str(path) for place in places for path in (place, *place.parents)}
        return _folders_to_watch(places)

    async def _listen(
        self, folders: list[str], is_recursive: bool, stop: anyio.Event, task_status: TaskStatus
    ) -> None:
        task_status.started()  # The caller resumes only at our first wait, with the watches set.
        try:
            async for changes in watchfiles.awatch(
                *folders,
                watch_filter=None,
                debounce=_LONGEST_BURST_MS,
                step=_QUIET_MS,
                stop_event=stop,
                rust_timeout=0,
                recursive=is_recursive,
                ignore_permission_denied=True,
            ):
                self._hear(changes)
        except (OSError, RuntimeError) as error:
            log.event("watching_failed", "warning", error=type(error).__name__)
            self._has_failed = True  # The next rescan tries again.

    def _hear(self, changes: set[tuple[watchfiles.Change, str]]) -> None:
        paths: set[str] = set()
        for change, path in changes:
            is_moved = change != watchfiles.Change.modified
            if is_moved and path in self._approaches and not os.path.isfile(path):
                self._on_upheaval()
            for name in self._names(path):
                # A new folder can hold files before it is watched.
                is_new_folder = is_moved and os.path.isdir(name)
                paths.update(walk(name, lambda *_: None) if is_new_folder else [name])
        # An origin of many files is costly to stamp, so one of them stands for the rest.
        distinct = {(recognition.owned(path) or (None, path))[1]: path for path in paths}
        for origin in filter(None, (origin_at(path, self._found) for path in distinct.values())):
            if not lists_recent(origin):
                self._on_change(origin)
            elif origin != self._databases.get(origin.path):  # Our own reading makes events too.
                self._databases[origin.path] = origin
                self._on_change(origin)
                self._tasks.start_soon(self._look_again, origin)

    async def _look_again(self, database: Origin) -> None:
        """SQLite shows a commit only after writing it, and that last step makes no event."""
        await anyio.sleep(_SECOND_LOOK_SECONDS)
        if self._databases[database.path] is database:
            self._on_change(database)

    def _names(self, real_path: str) -> Iterator[str]:
        """Spell a path as discovery does, which keeps the links on the way to a place."""
        for root, real in self._real_paths.items():
            rest = real_path.removeprefix(real)
            if rest != real_path and (rest in ("", "-wal") or rest.startswith(os.sep)):
                yield root + rest


def _folders_to_watch(places: Iterable[PurePath]) -> dict[bool, set[tuple[str, int]]]:
    folders: dict[bool, set[tuple[str, int]]] = {}
    for place in places:
        for folder in (place, *place.parents):
            try:
                inode = os.stat(os.path.join(folder, "")).st_ino
            except OSError:
                continue
            folders.setdefault(folder == place, set()).add((str(folder), inode))
            break
    return folders


class Servers:
    """Stamps each server by what it lists, outside the lock: a slow one holds up nothing else."""

    def __init__(
        self,
        tasks: TaskGroup,
        settings: Settings,
        seconds: float | None,
        on_change: Callable[[], None],
    ) -> None:
        self._tasks, self._settings, self._seconds = tasks, settings, seconds
        self._on_change = on_change
        self._polled: dict[str, Origin | None] = {}

    def as_polled(self, found: Discovery) -> tuple[list[Origin], set[str]]:
        """Return *found*'s origins, with the servers stamped, and the tools that they cover."""
        origins, tools = [], set(found.tools)
        for origin in found.origins:
            if _is_url(origin.path) and origin.path not in self._polled:
                self._polled[origin.path] = None
                self._tasks.start_soon(self._poll, origin)
            if known := self._polled.get(origin.path, origin):
                origins.append(known)
            else:  # Nothing is known of it yet, so nothing of it is gone.
                tools.discard(registry.adapter(origin.adapter).tool)
        return origins, tools

    async def _poll(self, server: Origin) -> None:
        cost = 0.0
        while True:
            started = time.thread_time()
            stamped = await _stamped(server, self._settings)
            if stamped != self._polled[server.path]:
                self._polled[server.path] = stamped
                self._on_change()
            # The lesser of two, as either may include other work that was done meanwhile.
            earlier, cost = cost, time.thread_time() - started
            await anyio.sleep(pause_after(min(earlier, cost), self._seconds))


def _is_url(path: str) -> bool:
    return "://" in path


async def _stamped(server: Origin, settings: Settings) -> Origin:
    size, hashed = 0, sha256()
    try:
        async with aclosing(reading.split(server, settings)) as items:
            async for item in items:
                size += item.size
                hashed.update(msgspec.msgpack.encode((item.part, item.error, item.data)))
    except Exception as error:
        if not size:
            return msgspec.structs.replace(server, error=error_code(error))
        hashed.update(error_code(error).encode())  # What it did list is still worth reading.
    return msgspec.structs.replace(server, stamp=(size, 0, 0, int(hashed.hexdigest()[:15], 16)))
