"""Find a source's file again on this machine. The ledger holds only hashes, so search and match."""

from collections import deque
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

import msgspec

from asyncingest.engine.places import origin_key, origin_of, place_in
from asyncingest.errors import IngestError, SourceError
from asyncingest.keys import hash_identifier
from asyncingest.ledger.reader import Ledger
from asyncingest.ledger.records import Source
from asyncingest.settings import Settings
from asyncingest.sources import reading, registry
from asyncingest.sources.adapter import Item, Origin, Session
from asyncingest.sources.discovery import discover
from asyncingest.upkeep.naming import resolve


class Location(msgspec.Struct, kw_only=True):
    source_key: str
    tool: str
    path: str
    member: str = ""
    """Inside the archive at `path`."""
    part: str = ""
    """Which session of a database, export or server."""
    lines: tuple[int, int] | None = None
    project: str = ""
    is_changed: bool = False
    """It is no longer what the ledger was made from, so the lines may have moved."""


async def locate(settings: Settings, key: str) -> Location:
    """Find the source or episode that *key* names.

    :raises IngestError: if it is not where *settings* look
    """
    with Ledger.open(settings.ledger_dir) as ledger:
        [(source, episode)] = resolve(ledger, [key])
    last_seen = set(map(origin_of, source.places))
    origins = [origin for origin in discover(settings).origins if _may_hold(origin, source)]
    origins.sort(key=lambda origin: origin_key(origin) not in last_seen)
    found = None
    for origin in origins:
        async with aclosing(_items(origin, settings)) as items:
            async for place, item in items:
                is_last_place = place in source.places
                if not is_last_place and origin_key(origin) in last_seen:
                    continue
                session = _read(item) if source.content_hash else None
                if _is_session_of(session, source) if session else is_last_place:
                    here = _location(source, item, session)
                    here.lines = episode.lines if episode else None
                    if is_last_place or not here.is_changed:
                        return here
                    found = found or here
    if found:
        return found
    raise IngestError(
        f"The {source.tool} source {source.source_key[:12]} is not in the places searched. It may "
        "have been deleted. Name other places with --home DIR, or as a PATH after the id."
    )


def _may_hold(origin: Origin, source: Source) -> bool:
    return not origin.adapter or registry.adapter(origin.adapter).tool == source.tool


async def _items(origin: Origin, settings: Settings) -> AsyncGenerator[tuple[str, Item]]:
    key = origin_key(origin)
    error = origin.error or ("unreadable" if origin.is_container else "")
    yield key, Item(origin.adapter, origin.path, error=error)
    if origin.is_container:
        with suppress(SourceError):
            async with aclosing(reading.split(origin, settings)) as items:
                async for item in items:
                    if item.adapter:
                        yield place_in(key, item), item


def _read(item: Item) -> Session | None:
    with suppress(SourceError, OSError):
        session = reading.read(item)
        deque(session.messages, maxlen=0)
        return session
    return None


def _is_session_of(session: Session, source: Source) -> bool:
    return hash_identifier(session.id) == source.session_hash


def _location(source: Source, item: Item, session: Session | None) -> Location:
    return Location(
        source_key=source.source_key,
        tool=source.tool,
        path=item.archive or item.path,
        member=item.path if item.archive else "",
        part=item.part,
        project=(session.project_path or session.project) if session else "",
        is_changed=bool(session and session.content_hash != source.content_hash),
    )
