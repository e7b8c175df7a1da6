"""Tell whose a file is when it lies anywhere: in a named folder, or in an archive."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path, PurePosixPath

from asyncingest.settings import Settings
from asyncingest.sources import content, registry
from asyncingest.sources.adapter import Adapter, Home

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.zst", ".tzst")

# Files with other names are opened only when an adapter's `matches` asks for it.
_DATA_SUFFIXES = (".jsonl", ".ndjson", ".json", ".db", ".sqlite", ".sqlite3", ".txt", ".log", ".md")


def is_archive(path: str) -> bool:
    return path.lower().endswith(ARCHIVE_SUFFIXES) and not is_litter(path)


def opens_like_archive(head: bytes) -> bool:
    return head.startswith(b"PK\3\4") or head.startswith(b"ustar", 257)


def is_litter(path: str) -> bool:
    """Tell whether *path* is the resource fork that macOS puts beside a file that it copies."""
    return "/._" in path and path.rpartition("/")[2].startswith("._")


def owned(path: str) -> tuple[Adapter, str] | None:
    """Find the origin of several files that *path* is part of, and its adapter."""
    for adapter in registry.adapters().values():
        if adapter.owner and (origin := adapter.owner(path)):
            return adapter, origin
    return None


def recognise(path: str, head: Callable[[], bytes], *, named: bool = False) -> Adapter | None:
    """Find the adapter for the file at *path*, which has forward slashes and begins with one.

    *head* is called only when the path does not tell. A *named* file may have any suffix.
    """
    if is_litter(path):
        return None
    pattern, by_place = _standard_places()
    for place in reversed(pattern.findall(path)):
        matching = [adapter for adapter in by_place[place] if adapter.matches(path)]
        if len(matching) == 1:
            return matching[0]
    adapters = registry.adapters().values()
    if (
        named
        or content.plain_name(path).lower().endswith(_DATA_SUFFIXES)
        or any(adapter.matches(path) for adapter in adapters)
    ):
        return by_content(adapters, path, head())
    return None


def by_content(adapters: Iterable[Adapter], path: str, head: bytes) -> Adapter | None:
    name = PurePosixPath(path)
    return next((adapter for adapter in adapters if adapter.recognises(name, head)), None)


@cache
def _standard_places() -> tuple[re.Pattern[str], dict[str, list[Adapter]]]:
    """Return a pattern for the places in any home directory, and the adapters of each."""
    anywhere = Path("/no such home")
    by_place: dict[str, list[Adapter]] = {}
    for adapter in registry.adapters().values():
        for place in adapter.places(Home(anywhere, {}, Settings())):
            if isinstance(place, Path) and anywhere in place.parents:
                by_place.setdefault(f"/{place.relative_to(anywhere).as_posix()}", []).append(
                    adapter
                )
    longest_first = sorted(by_place, reverse=True)
    return re.compile(f"(?:{'|'.join(map(re.escape, longest_first))})(?![^/])"), by_place
