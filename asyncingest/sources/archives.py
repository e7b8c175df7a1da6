"""Go once through a zip or tar archive. Nothing is unpacked, and a member's name is only a name."""

import io
import lzma
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import IO, cast

from asyncingest.errors import SourceError
from asyncingest.sources import content, recognition, registry
from asyncingest.sources.adapter import Adapter, Item

MAX_DEPTH = 3
MAX_HELD = 1 << 30
"""Bytes that one pass must keep in memory: a zip inside an archive, or the files of one origin."""

# A member up to this size is handed over as bytes, so that a worker can read it.
_HANDED_OVER = 16 << 20
_PEEK_SIZE = 256 << 10  # Holds a head, and a whole block of Zstandard.

_ZIP = (b"PK\3\4", b"PK\5\6")
_COMPRESSIONS = {b"\x1f\x8b": ".gz", b"\x28\xb5": ".zst", b"\x50\x2a": ".zst"}

# Encryption and unknown methods are RuntimeErrors; a name that is not UTF-8 is a ValueError.
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, RuntimeError, ValueError),
)

# A member's name, its size, and a function that yields its bytes.
_Member = tuple[str, int, Callable[[], Generator[bytes]]]


def items(path: str, only: tuple[str, ...]) -> Generator[Item]:
    """Yield an item for each file in the archive at *path*. Use a `handle` before the next item.

    :raises SourceError: if the archive is damaged, even part way
    """
    with open(path, "rb") as file:
        yield from _Pass(path, only).run(file)


class _Pass:
    def __init__(self, archive: str, only: tuple[str, ...]) -> None:
        self._archive, self._only = archive, only
        self._names: set[str] = set()
        self._groups: dict[str, Item] = {}
        self._lesser_copies: list[Item] = []
        self._held = 0

    def run(self, file: io.BufferedReader) -> Iterator[Item]:
        yield from self._enter(file, "", 1)
        yield from self._groups.values()
        for item in self._lesser_copies:
            if self._names.isdisjoint(_better_copies(registry.adapter(item.adapter), item.path)):
                yield item

    def _enter(self, stream: io.BufferedReader, prefix: str, depth: int) -> Iterator[Item]:
        if depth > MAX_DEPTH:
            raise SourceError("too_large")
        # A download is often decompressed, or compressed, without a change of name.
        magic = stream.peek(4)[:4]
        members = _zip_members(stream) if magic in _ZIP else _tar_members(stream, magic)
        for member, size, read in members:
            path = prefix + posixpath.normpath("/" + member.replace("\\", "/")).lstrip("/")
            item = Item("", path, size=size, archive=self._archive)
            try:
                if recognition.is_archive(f"/{path}"):
                    yield from self._enter(content.as_stream(read()), f"{path}/", depth + 1)
                else:
                    yield from self._file(item, read)
            except SourceError as error:
                item.error = error.code
                yield item

    def _file(self, item: Item, read: Callable[[], Generator[bytes]]) -> Iterator[Item]:
        pieces, peeked = read(), []

        def head() -> bytes:
            peeked.append(next(pieces, b""))
            return content.head(Item("", item.path, data=peeked[0]))

        owned = recognition.owned(f"/{item.path}")
        adapter = owned[0] if owned else recognition.recognise(f"/{item.path}", head)
        if not adapter:
            yield item
            return
        if self._only and adapter.tool not in self._only:
            return
        item.adapter = adapter.name
        self._names.add(item.path)
        rest = (piece for piece in chain(peeked, pieces) if piece)
        if owned:
            self._collect(item, owned[1].lstrip("/"), rest)
        elif item.size > _HANDED_OVER:
            item.handle = content.as_stream(rest)
            yield item
        else:
            item.data = b"".join(rest)
            if _better_copies(adapter, item.path) and self._held < MAX_HELD:
                self._held += item.size
                self._lesser_copies.append(item)
            else:
                yield item

    def _collect(self, item: Item, origin: str, pieces: Iterator[bytes]) -> None:
        empty = Item(item.adapter, origin, archive=self._archive, members={})
        group = self._groups.setdefault(origin, empty)
        if group.members is None:
            return
        try:
            if self._held + item.size > MAX_HELD:
                raise SourceError("too_large")
            group.members[item.path] = content.joined(pieces, MAX_HELD)
            group.size += item.size
            self._held += item.size
        except SourceError as error:
            self._held -= group.size
            group.error, group.members = error.code, None


def _better_copies(adapter: Adapter, path: str) -> list[str]:
    return list(adapter.better_copies(path)) if adapter.better_copies else []


def _zip_members(stream: IO[bytes]) -> Iterator[_Member]:
    if not stream.seekable():  # A zip's index is at its end.
        stream = io.BytesIO(content.joined(content.expanded(stream, ""), MAX_HELD))
    with _damage_reported(), zipfile.ZipFile(stream) as archive:
        for info in archive.infolist():
            is_link = info.external_attr >> 28 == 0o12
            if not info.filename.endswith(("/", "\\")) and not is_link:
                yield info.filename, info.file_size, partial(_zip_pieces, archive, info)


def _zip_pieces(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Generator[bytes]:
    content.check_expansion(info.compress_size, info.file_size)
    with _damage_reported(), archive.open(info) as member:
        yield from iter(partial(member.read, _PEEK_SIZE), b"")


def _tar_members(stream: IO[bytes], magic: bytes) -> Iterator[_Member]:
    pieces = content.expanded(stream, _COMPRESSIONS.get(magic[:2], ""))
    forward = cast(IO[bytes], _Forward(pieces))
    with _damage_reported(), tarfile.TarFile(fileobj=forward, tarinfo=_StrictHeader) as archive:
        while info := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
            if info.isfile():
                yield info.name, info.size, partial(_tar_pieces, archive, info)
        for _ in pieces:  # The compression's checksum comes last.
            pass


def _tar_pieces(archive: tarfile.TarFile, info: tarfile.TarInfo) -> Generator[bytes]:
    with _damage_reported():
        if member := archive.extractfile(info):
            yield from iter(partial(member.read, _PEEK_SIZE), b"")


class _StrictHeader(tarfile.TarInfo):
    """Makes a damaged or missing header an error, where `tarfile` would end as if all were well."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> "_StrictHeader":
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise SourceError("corrupt") from None


class _Forward:
    """A stream that seeks, forwards only. `tarfile`'s own copies its buffer on every read."""

    def __init__(self, pieces: Generator[bytes]) -> None:
        self._stream = content.as_stream(pieces)
        self._position = 0

    def read(self, size: int) -> bytes:
        if size > content.MAX_RECORD:  # A header can claim a name of any length.
            raise SourceError("too_large")
        data = self._stream.read(size)
        self._position += len(data)
        return data

    def tell(self) -> int:
        return self._position

    def seekable(self) -> bool:
        return True

    def seek(self, position: int) -> int:
        while self._position < position and self.read(min(position - self._position, _PEEK_SIZE)):
            pass
        if self._position != position:
            raise SourceError("corrupt")
        return position


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise SourceError("corrupt") from None
