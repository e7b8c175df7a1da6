"""Hindsight, a memory server. Each memory is a source."""

import os
from collections.abc import AsyncIterator, Iterator, Mapping
from hashlib import sha256
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec

from asyncingest.conversation import Message, utc
from asyncingest.errors import SourceError, UsageError
from asyncingest.settings import Settings
from asyncingest.sources import jsonl
from asyncingest.sources.adapter import Adapter, Home, Item, Session


class _Memory(msgspec.Struct):
    text: str | None = None
    date: Any = None
    mentioned_at: Any = None
    edited_at: Any = None
    updated_at: Any = None


_MEMORY = msgspec.json.Decoder(_Memory)


def read(item: Item) -> Session:
    """Read a memory, whose `part` is its quoted bank, a slash and its id."""
    data = item.data or b""
    try:
        memory = jsonl.decode(_MEMORY, data)
    except jsonl.DECODE_ERRORS:
        raise SourceError("wrong_format") from None
    bank, _, memory_id = item.part.partition("/")
    created = _time(memory.date) or _time(memory.mentioned_at)
    changes = map(_time, (memory.mentioned_at, memory.edited_at, memory.updated_at))
    return Session(
        messages=[Message("assistant", memory.text, 1, created)] if memory.text else [],
        project=unquote(bank),
        id=memory_id,
        content_hash=sha256(data).hexdigest(),
        created_at=created,
        updated_at=max(changes) or created,
        record_type="memory",
        format="api",
        records=1,
    )


def _time(value: Any) -> str:
    return utc(value) if isinstance(value, str) else ""


def _url(settings: Settings, environ: Mapping[str, str]) -> str:
    return (settings.hindsight_url or environ.get("HINDSIGHT_API_URL", "")).strip()


def _places(home: Home) -> Iterator[str]:
    """Yield the server's URL without its credentials or query, which may be secret."""
    url, only = _url(home.settings, home.environ), home.settings.only
    if not url or home.settings.skip_hindsight or (only and "hindsight" not in only):
        return
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    # An @ after the host means a password with a bare / or #, whose start would pass for the host.
    if not is_valid or "@" in parts.path + parts.fragment or not url.isprintable():
        raise UsageError(
            "--hindsight-url or HINDSIGHT_API_URL is not a URL like http://127.0.0.1:8888. "
            "Correct it, with any password percent-encoded, or pass --skip-hindsight."
        )
    yield f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def _split(item: Item, settings: Settings) -> AsyncIterator[Item]:
    from asyncingest.sources.tools import hindsight_api

    return hindsight_api.memories(_url(settings, os.environ) or item.path, item)


ADAPTERS = (
    Adapter(
        name="hindsight",
        tool="hindsight",
        places=_places,
        matches=lambda path: False,
        recognises=lambda path, head: False,
        read=read,
        split=_split,
        edits_in_place=True,
    ),
)
