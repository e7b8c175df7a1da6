"""Find the origins of a run: in each tool's places, or under the paths that the user named."""

import os
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from pathlib import Path
from stat import S_ISREG
from zlib import crc32

import msgspec

from asyncingest.errors import IngestError, error_code
from asyncingest.settings import Settings
from asyncingest.sources import content, recognition, registry
from asyncingest.sources.adapter import Adapter, Home, Item, Origin
from asyncingest.sources.walking import NOTHING_THERE, walk
from asyncingest.stamps import stamp_of


class Place(msgspec.Struct):
    """Somewhere that discovery looked."""

    tool: str
    """Empty for a path that the user named."""
    path: str
    exists: bool
    files: int = 0


@dataclass(slots=True)
class Discovery:
    origins: list[Origin] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    unrecognised: list[str] = field(default_factory=list)
    """Files under the named paths that no adapter knows."""
    tools: set[str] = field(default_factory=set)
    """The tools whose standard places were covered: what of theirs was not found is gone."""
    roots: dict[str, list[Adapter]] = field(default_factory=dict)
    """The adapters of each place. A named path has none: it may hold anything."""
    only: tuple[str, ...] = ()


def discover(settings: Settings) -> Discovery:
    """Find and stamp every origin.

    :raises UsageError: if ``--only`` names no tool
    :raises IngestError: if a path that the user named is missing
    """
    _check(settings)
    roots: dict[str, list[Adapter]] = {os.path.abspath(path): [] for path in settings.paths}
    roots = roots or _places(settings)
    found = Discovery(roots=roots, only=settings.only)
    origins: dict[str, Origin] = {}
    for root, adapters in roots.items():
        tools = [tool for tool in dict.fromkeys(a.tool for a in adapters) if _wanted(tool, found)]
        if adapters and not tools:
            continue
        here = _Search(root, adapters, found).run()
        for path, origin in here.items():
            origins.setdefault(path, origin)
        counts = Counter(map(attrgetter("adapter"), here.values()))
        exists = bool(here) or os.path.exists(root)
        for tool in tools or [""]:
            names = {adapter.name for adapter in adapters if adapter.tool == tool}
            files = sum(count for name, count in counts.items() if name in names or not tool)
            found.places.append(Place(tool, root, exists, files))
        found.tools.update(tools)
    outdone = {
        name: better for name, each in registry.adapters().items() if (better := each.better_copies)
    }
    found.origins = [
        origin
        for path, origin in origins.items()
        if origin.adapter not in outdone or origins.keys().isdisjoint(outdone[origin.adapter](path))
    ]
    found.unrecognised = [path for path in dict.fromkeys(found.unrecognised) if path not in origins]
    return found


def origin_at(path: str, discovery: Discovery) -> Origin | None:
    """Return the origin, freshly stamped, that the file at *path* is or belongs to."""
    owned = recognition.owned(_slashed(path))
    target = os.path.normpath(owned[1]) if owned else path
    for root, adapters in discovery.roots.items():
        # SQLite's log lies beside a database that may have been given any name.
        for candidate in (target, path.removesuffix("-wal"), path):
            if candidate == root or candidate.startswith(os.path.join(root, "")):
                search = _Search(root, adapters, Discovery(only=discovery.only))
                search.consider(candidate)
                for origin in search.origins.values():
                    better = origin.adapter and registry.adapter(origin.adapter).better_copies
                    if not better or not any(map(os.path.exists, better(origin.path))):
                        return origin
    return None


class _Search:
    """The search of one root."""

    def __init__(self, root: str, adapters: list[Adapter], found: Discovery) -> None:
        self.root, self.adapters, self.found = root, adapters, found
        self.origins: dict[str, Origin] = {}

    def run(self) -> dict[str, Origin]:
        if "://" in self.root:
            first = self.adapters[0]
            self.origins[self.root] = Origin(first.name, self.root, None, first.split is not None)
        elif os.path.isdir(self.root) and not self._folder_adapter():
            for path in walk(self.root, self._failed):
                self.consider(path)
        else:
            self.consider(self.root)
        return self.origins

    def consider(self, path: str) -> None:
        try:
            if self.adapters:
                self._consider_in_place(path)
            else:
                self._consider_anywhere(path)
        except OSError as error:
            if error.errno not in NOTHING_THERE:
                self._failed(path, error)

    def _folder_adapter(self) -> Adapter | None:
        """Find the adapter for which the root, a folder, is itself one origin."""
        root = _slashed(self.root)
        return next((each for each in self.adapters if each.stamp and each.matches(root)), None)

    def _consider_in_place(self, path: str) -> None:
        name, adapter = _slashed(path), self.adapters[0]
        if path == self.root:
            adapter = self._folder_adapter() or adapter
        elif recognition.is_litter(name):
            return
        elif len(self.adapters) > 1:
            matching = [each for each in self.adapters if each.matches(name)]
            if not matching:
                return
            shared = len(matching) > 1 and recognition.by_content(matching, name, _head(path))
            adapter = shared or matching[0]
        elif not adapter.matches(name):
            return
        self._add(path, adapter)

    def _consider_anywhere(self, path: str) -> None:
        name = _slashed(path)
        named = path == self.root
        if recognition.is_archive(name) or (named and recognition.opens_like_archive(_head(path))):
            self._add(path, None)
        elif (owned := recognition.owned(name)) and os.path.exists(owned[1]):
            self._add(os.path.normpath(owned[1]), owned[0])
        elif adapter := recognition.recognise(name, partial(_head, path), named=named):
            self._add(path, adapter)
        else:
            self.found.unrecognised.append(path)

    def _add(self, path: str, adapter: Adapter | None) -> None:
        if path in self.origins or (adapter and not _wanted(adapter.tool, self.found)):
            return
        status = os.stat(path)
        is_file = S_ISREG(status.st_mode)
        if adapter and adapter.stamp and (is_file or os.path.isdir(path)):
            stamp = adapter.stamp(path)
        elif is_file:
            stamp = stamp_of(status)
            if not adapter and self.found.only:
                # An archive that was read for some tools is still unread for the others.
                stamp += (0, 0, 0, crc32(" ".join(sorted(self.found.only)).encode()))
        else:
            return  # Opening a pipe or a device could wait for ever.
        is_container = not adapter or adapter.split is not None
        self.origins[path] = Origin(adapter.name if adapter else "", path, stamp, is_container)

    def _failed(self, path: str, error: OSError) -> None:
        name = self.adapters[0].name if self.adapters else ""
        self.origins[path] = Origin(name, path, error=error_code(error))


def _wanted(tool: str, found: Discovery) -> bool:
    return not found.only or tool in found.only


def _slashed(path: str) -> str:
    return path if os.sep == "/" else path.replace(os.sep, "/")


def _head(path: str) -> bytes:
    return content.head(Item("", path)) if os.path.isfile(path) else b""


def _places(settings: Settings) -> dict[str, list[Adapter]]:
    homes = [Home(path.absolute(), {}, settings) for path in settings.home]
    places: dict[str, list[Adapter]] = {}
    for home in homes or [Home(Path.home(), os.environ, settings)]:
        for adapter in registry.adapters().values():
            for place in adapter.places(home):
                is_url = isinstance(place, str) and "://" in place
                sharing = places.setdefault(str(place) if is_url else os.path.abspath(place), [])
                if adapter not in sharing:
                    sharing.append(adapter)
    return places


def _check(settings: Settings) -> None:
    for tool in settings.only:
        registry.check_tool(tool, "--only")
    named = [("the path", path) for path in settings.paths]
    named += [("--home", path) for path in settings.home]
    for key in ("omp_sessions", "opencode_db", "codex_dir", "prompt_history"):
        if path := getattr(settings, key):
            named.append((f"--{key.replace('_', '-')}", path))
    for option, path in named:
        if not path.exists():
            raise IngestError(f"{path} does not exist. Check {option}.")
        if not path.is_dir() and (option == "--home" or not path.is_file()):
            expected = "a folder" if option == "--home" else "a file or a folder"
            raise IngestError(f"{path} is not {expected}. Check {option}.")
