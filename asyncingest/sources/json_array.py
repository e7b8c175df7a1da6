"""Cut a JSON array of any size into its elements, without parsing them.

Streaming parsers build every value, and stop for good at the first bad one. Following only
quotes and brackets leaves each element to fail alone, in the process that reads it.
"""

import codecs
import re
from collections.abc import Iterable, Iterator

from asyncingest.errors import SourceError

_STRING = rb'"[^"\\]*+(?>\\.[^"\\]*+)*+"'
_LEVELS_PER_MATCH = 10


def elements(chunks: Iterable[bytes], limit: int) -> Iterator[bytes]:
    """Yield each element of the array in *chunks*, or the one object that they hold.

    :raises SourceError: after the elements before it, at a cut or an element over *limit* bytes
    """
    chunks = iter(chunks)
    buffer = bytearray()
    _extend(buffer, chunks, len(codecs.BOM_UTF8))
    buffer = buffer.removeprefix(codecs.BOM_UTF8).lstrip()
    while not buffer and _extend(buffer, chunks, 1):
        buffer = buffer.lstrip()
    if not buffer.startswith((b"[", b"{")):
        raise SourceError("wrong_format")
    if buffer.startswith(b"{"):
        _extend(buffer, chunks, limit)
        if len(buffer) > limit:
            raise SourceError("too_large")
        yield bytes(buffer.rstrip())
        return

    skip_inside, skip_element = _skipper(b""), _skipper(b",")
    start = position = 1
    depth = 0
    while True:
        skipped = (skip_inside if depth else skip_element).match(buffer, position)
        position = skipped.end() if skipped else position
        if position - start > limit:
            raise SourceError("too_large")
        mark = bytes(buffer[position : position + 1])
        if mark in (b"", b'"'):
            del buffer[:start]
            start, position = 0, position - start
            if len(buffer) > limit:
                raise SourceError("too_large")
            # An open string is scanned again from its start: doubling keeps that linear.
            if not _extend(buffer, chunks, len(buffer) - position + 1):
                raise SourceError("corrupt")
            continue
        position += 1
        if mark in b"[{":
            depth += 1
        elif depth:
            depth -= 1
        elif mark != b"}":
            if element := bytes(buffer[start : position - 1]).strip():
                yield element
            start = position
            if mark == b"]":
                break
    # Anything but white space means that a lost quote or bracket closed the array early.
    if buffer[position:].strip() or any(chunk.strip() for chunk in chunks):
        raise SourceError("corrupt")


def _extend(buffer: bytearray, chunks: Iterator[bytes], count: int) -> bool:
    """Add *count* or more bytes to *buffer*, and tell whether there were any."""
    size = len(buffer)
    for chunk in chunks:
        buffer += chunk
        if len(buffer) >= size + count:
            break
    return len(buffer) > size


def _skipper(stop: bytes) -> re.Pattern[bytes]:
    """Match as far as the next *stop*, or bracket or quote whose partner is not in reach."""
    value = _STRING
    for _ in range(_LEVELS_PER_MATCH):
        value = rb'%b|[\[{][^"\[\]{}]*+(?>(?:%b)[^"\[\]{}]*+)*+[\]}]' % (_STRING, value)
    return re.compile(rb'(?>[^"\[\]{}%b]++|%b)*+' % (stop, value), re.DOTALL)
