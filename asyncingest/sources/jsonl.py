"""The one JSONL reader. A bad record costs only itself, and a bad character only itself."""

import re
from codecs import BOM_UTF8, iterdecode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from io import BytesIO
from itertools import chain, compress, islice
from typing import Any, TypeVar

import msgspec
from msgspec.json import Decoder

from asyncingest.errors import SourceError
from asyncingest.sources import content
from asyncingest.sources.adapter import Item, Session

T = TypeVar("T")

DECODE_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

# A file that opens with this many lines, and no record among them, is some other kind of file.
_PATIENCE = 10_000
# Stands in for a line past the limit.
_OVERSIZED = b"!\n"

# An escaped backslash, a surrogate pair, or (captured) half of a pair.
_ESCAPES = rb"(?i)\\(?:\\|ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(ud[89a-f][0-9a-f]{2}))"
_UNKNOWN_TAG = r"Invalid value '.*' - at `\$(\.\w+)*\.(type|role)`"
_TOKEN = rb'"(?>[^"\\]++|\\.)*+"?|[][{},]'
_FIRST_RECORDS = 12


def records(item: Item, session: Session, decoder: Decoder[T]) -> Iterator[tuple[int, T]]:
    """Yield each record of *item* with its line number.

    Sets the session's `content_hash`, `records` and `bad_records`. A `type` or `role` that no
    struct of a tagged union has counts in `unknown_records`, as do those that the caller adds.

    :raises SourceError: ``wrong_format`` if every record was bad or unknown
    """
    return chain.from_iterable(_blocks(item, session, decoder))


def document(item: Item, session: Session, decoder: Decoder[T]) -> T | None:
    """Decode a file that is one JSON document, and set the content hash. An empty one gives None.

    :raises SourceError: ``wrong_format`` if it is not what *decoder* takes
    """
    data = content.whole(item, session)
    try:
        return decode(decoder, data) if data.removeprefix(BOM_UTF8).strip() else None
    except DECODE_ERRORS:
        raise SourceError("wrong_format") from None


def elements(
    array: Iterable[msgspec.Raw], session: Session, decoder: Decoder[T]
) -> Iterator[tuple[int, T]]:
    """Yield each good record of a document's *array* with its position, and count as `records`."""
    for position, element in enumerate(array, 1):
        session.records += 1
        try:
            yield position, decode(decoder, bytes(element))
        except DECODE_ERRORS:
            session.bad_records += 1


def decode(decoder: Decoder[T], data: bytes) -> T:
    """Decode one document, replacing what is not Unicode.

    :raises: one of `DECODE_ERRORS`
    """
    try:
        return decoder.decode(data)
    except msgspec.ValidationError:
        raise
    except (msgspec.DecodeError, UnicodeDecodeError):
        return decoder.decode(repaired(data))


def repaired(data: bytes) -> bytearray:
    """Replace invalid UTF-8 and lone surrogates with U+FFFD, and drop a BOM or a crash's NULs."""
    # A piece at a time and in place, as a record of many MB is four times that as a string.
    source = BytesIO(data.strip(b"\0"))
    patched = bytearray()
    for text in iterdecode(iter(partial(source.read, 1 << 20), b""), "utf-8-sig", "replace"):
        patched += text.encode()
    for escape in re.finditer(_ESCAPES, patched):
        if escape[1]:
            patched[escape.start(1) : escape.end(1)] = b"ufffd"
    return patched


@lru_cache(maxsize=1)  # Every adapter in turn asks about the same file.
def first_records(head: bytes) -> list[dict[str, Any]]:
    """Return the first few records in *head*, to recognise a format by."""
    found = []
    for line in islice(filter(bytes.strip, BytesIO(head.removeprefix(BOM_UTF8))), _FIRST_RECORDS):
        if line.lstrip().startswith(b"{"):
            with suppress(*DECODE_ERRORS):
                found.append(decode(_OBJECT, line if line.endswith(b"\n") else _closed(line)))
    return found


def _closed(start: bytes) -> bytes:
    """Make JSON of a record that a head may have cut short, less the value that was cut."""
    closers, end = bytearray(), 0
    for token in re.finditer(_TOKEN, start):
        mark = token[0]
        if mark == b",":
            end = token.start()
        elif mark in (b"{", b"["):
            closers += b"}" if mark == b"{" else b"]"
            end = token.end()
        elif mark in (b"}", b"]"):
            del closers[-1:]
            end = token.end()
    return start[:end] + closers[::-1]


def lines(item: Item, session: Session) -> Iterator[list[bytes]]:
    """Yield every line of *item* with its line end, a list at a time, and set the content hash."""
    # One growing buffer: pieces that are joined and freed would stay with the allocator.
    pending, pending_size = BytesIO(), 0
    for chunk in content.hashed_chunks(item, session):
        block = BytesIO(chunk).readlines()
        tail = None if chunk[-1] == 10 else block.pop()
        if pending_size and block:
            pending_size += pending.write(block[0])
            block[0] = pending.getvalue() if pending_size <= content.MAX_RECORD else _OVERSIZED
            pending, pending_size = BytesIO(), 0
        if tail:
            pending_size += pending.write(tail)
            if pending_size > content.MAX_RECORD:
                pending = BytesIO()
                if pending_size > content.RATIO_APPLIES_FROM:
                    raise SourceError("too_large")
        yield block
    if pending_size:
        block = [pending.getvalue() or _OVERSIZED]
        pending.close()
        yield block


def _blocks(item: Item, session: Session, decoder: Decoder[T]) -> Iterator[Iterator[tuple[int, T]]]:
    number = 1
    for block in lines(item, session):
        decoded: list[Any] = []
        remaining = map(decoder.decode, block)
        session.records += len(block)
        while len(decoded) < len(block):
            try:
                decoded.extend(remaining)  # It keeps what came before a failure.
            except DECODE_ERRORS:
                decoded.append(_second_try(block[len(decoded)], session, decoder))
        block.clear()
        yield compress(enumerate(decoded, number), decoded)
        number += len(decoded)
        if session.bad_records == session.records > _PATIENCE:
            break
    if session.records == session.bad_records + session.unknown_records > 0:
        raise SourceError("wrong_format")


def _second_try(line: bytes, session: Session, decoder: Decoder[T]) -> T | None:
    start = line[:4096].removeprefix(BOM_UTF8).lstrip()
    if not start and not line.removeprefix(BOM_UTF8).strip():
        session.records -= 1
        return None
    try:
        return decode(decoder, line)
    except msgspec.ValidationError as error:
        if re.fullmatch(_UNKNOWN_TAG, str(error)):
            session.unknown_records += 1
        else:
            session.bad_records += 1
    except DECODE_ERRORS as error:
        is_open = not line.endswith(b"\n") and "trailing characters" not in str(error)
        if is_open and start.startswith(b"{"):
            session.records -= 1  # The tool is still writing it.
        else:
            session.bad_records += 1
    return None


_OBJECT = Decoder(dict[str, Any])
