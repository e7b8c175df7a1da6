"""A database from an archive, opened in memory: a temporary file would hold unredacted text."""

import struct
from collections.abc import Iterator

from asyncingest.errors import SourceError
from asyncingest.sources import content
from asyncingest.sources.adapter import Item
from asyncingest.sources.tools.opencode.database import Database, errors_named

MAX_IMAGE = 1 << 30

# See "The Write-Ahead Log" in https://www.sqlite.org/fileformat2.html.
_LOG_HEADER = struct.Struct(">IIII8sII")
_FRAME_HEADER = struct.Struct(">II8sII")
_BYTE_ORDERS = {0x377F0682: "<II", 0x377F0683: ">II"}


class _Image(Database):
    """Closed only when the last of its sessions lets go of it, as it cannot be opened again."""

    def close(self) -> None:
        pass

    def __del__(self) -> None:
        super().close()


def is_needed(item: Item) -> bool:
    return bool(item.archive) or item.path.endswith(content.COMPRESSIONS)


def load(item: Item) -> Database:
    """Open the database in *item* with its log's commits applied, and empty the item."""
    if item.size > MAX_IMAGE:
        raise SourceError("too_large")
    if item.members is None:
        pages, log = bytearray(content.joined(content.chunks(item), MAX_IMAGE)), b""
    elif item.path in item.members:
        pages = bytearray(item.members.pop(item.path))
        log = item.members.pop(f"{item.path}-wal", b"")
    else:
        raise SourceError("corrupt")
    _apply(log, pages)
    database = _Image(":memory:", isolation_level=None, check_same_thread=False)
    with errors_named():
        if pages:
            pages[18:20] = b"\1\1"  # A database in memory cannot be in WAL mode.
            database.deserialize(pages)
        database.prepare()
    return database


def _apply(log: bytes, pages: bytearray) -> None:
    pending: dict[int, memoryview] = {}
    for number, page, count in _valid_frames(memoryview(log)):
        pending[number] = page
        if not count:
            continue  # Only the last frame of a commit counts the database's pages.
        size = count * len(page)
        if size > len(pages) + len(log):
            raise SourceError("corrupt")
        pages += bytes(max(0, size - len(pages)))
        for changed, data in pending.items():
            if changed <= count:
                pages[(changed - 1) * len(data) : changed * len(data)] = data
        del pages[size:]
        pending.clear()


def _valid_frames(log: memoryview) -> Iterator[tuple[int, memoryview, int]]:
    """Yield each frame's page number, page and page count, up to the first stale or torn one."""
    if len(log) < _LOG_HEADER.size:
        return
    magic, _, page_size, _, salt, *stated = _LOG_HEADER.unpack_from(log)
    order = _BYTE_ORDERS.get(magic)
    if not order or page_size % 512 or (sums := _checksum(log[:24], order, [0, 0])) != stated:
        return
    step = _FRAME_HEADER.size + page_size
    for start in range(_LOG_HEADER.size, len(log) - step + 1, step):
        number, count, frame_salt, *stated = _FRAME_HEADER.unpack_from(log, start)
        page = log[start + _FRAME_HEADER.size : start + step]
        sums = _checksum(page, order, _checksum(log[start : start + 8], order, sums))
        if not number or frame_salt != salt or sums != stated:
            return
        yield number, page, count


def _checksum(data: memoryview, order: str, sums: list[int]) -> list[int]:
    first, second = sums
    for even, odd in struct.iter_unpack(order, data):
        first = (first + even + second) & 0xFFFFFFFF
        second = (second + odd + first) & 0xFFFFFFFF
    return [first, second]
