"""What the ChatGPT and Claude.ai exports share: one JSON array, with a source in each element."""

import re
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Any, TypeVar

import msgspec
from msgspec.json import Decoder

from asyncingest.conversation import RawTime
from asyncingest.errors import SourceError
from asyncingest.settings import Settings
from asyncingest.sources import content, json_array, jsonl
from asyncingest.sources.adapter import Item, Session
from asyncingest.sources.threaded import in_thread

T = TypeVar("T")


class _Ids(msgspec.Struct, gc=False):
    conversation_id: Any = None
    uuid: Any = None
    id: Any = None


_IDS = Decoder(_Ids)


def split(export: Item, _: Settings) -> AsyncIterator[Item]:
    return in_thread(_conversations(export))


def _conversations(export: Item) -> Iterator[Item]:
    seen: Counter[str] = Counter()
    for data in json_array.elements(content.chunks(export), content.MAX_RECORD):
        try:
            ids = jsonl.decode(_IDS, data)
        except jsonl.DECODE_ERRORS:
            ids = _Ids()  # Reading it will report it.
        name = str(ids.conversation_id or ids.uuid or ids.id or "")
        seen[name] += 1
        yield Item(export.adapter, export.path, f"{name}#{seen[name]}", len(data), data=data)


def start(item: Item, decoder: Decoder[T], project: str) -> tuple[Session, T]:
    """Decode a conversation, and begin its session."""
    data = item.data or b""
    try:
        conversation = jsonl.decode(decoder, data)
    except jsonl.DECODE_ERRORS:
        raise SourceError("wrong_format") from None
    session = Session(
        project=project,
        id=item.part.rpartition("#")[0] or f"{content.stem(item.path)}{item.part}",
        content_hash=sha256(data).hexdigest(),
        format="json",
    )
    return session, conversation


def record(decoder: Decoder[T], raw: msgspec.Raw, session: Session) -> T | None:
    """Decode one message, or count it as bad."""
    session.records += 1
    try:
        return jsonl.decode(decoder, bytes(raw))
    except jsonl.DECODE_ERRORS:
        session.bad_records += 1
        return None


def time(value: Any) -> RawTime:
    """A time of another type is not worth a message, still less a conversation."""
    return value if isinstance(value, str | int | float) else None


def has_keys(path: PurePosixPath, head: bytes, *keys: str) -> bool:
    """Tell whether *head* starts a JSON document, rather than lines of JSON, with these keys."""
    return (
        not content.plain_name(path.name).endswith(".jsonl")
        and head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"[", b"{"))
        and all(re.search(rb'"%b"\s*:' % key.encode(), head) for key in keys)
    )
