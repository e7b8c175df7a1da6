"""An item's bytes, wherever they are: decompressed, hashed and held to the limits."""

import io
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing
from hashlib import sha256
from typing import IO, TYPE_CHECKING

from asyncingest.errors import SourceError
from asyncingest.sources.adapter import Item, Session

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

MAX_RECORD = 128 << 20
"""Bytes in one line, or in one document that is parsed whole."""
MAX_RATIO = 500
RATIO_APPLIES_FROM = 1 << 30

COMPRESSIONS = (".gz", ".zst")
HEAD_SIZE = 64 << 10

# Small enough to stay in the CPU's cache from the read, through the hash, to the parse.
_CHUNK_SIZE = 128 << 10
# Zstandard's decoder cannot bound its output, but this much input yields at most 32 MiB.
_ZSTD_STEP = 1 << 10


def plain_name(path: str) -> str:
    """Return *path* without its compression's suffix."""
    return path.rpartition(".")[0] if path.endswith(COMPRESSIONS) else path


def stem(path: str) -> str:
    """Return a file's name without folders, compression or extension."""
    return plain_name(path).replace("\\", "/").rpartition("/")[2].rsplit(".", 1)[0]


def chunks(item: Item) -> Generator[bytes]:
    """Yield the decompressed bytes of *item*, in pieces of no fixed size."""
    if item.handle is not None:
        yield from expanded(item.handle, item.path)
    else:
        with io.FileIO(item.path) if item.data is None else io.BytesIO(item.data) as stream:
            yield from expanded(stream, item.path)


def hashed_chunks(item: Item, session: Session) -> Iterator[bytes]:
    """Yield `chunks`, and after the last set the session's content hash."""
    digest = sha256()
    for chunk in chunks(item):
        digest.update(chunk)
        yield chunk
    session.content_hash = digest.hexdigest()


def whole(item: Item, session: Session) -> bytes:
    """Return all the bytes of one document, and set the session's content hash."""
    return joined(hashed_chunks(item, session), MAX_RECORD)


def joined(pieces: Iterator[bytes], limit: int) -> bytes:
    buffer = io.BytesIO()
    for piece in pieces:
        buffer.write(piece)
        if buffer.tell() > limit:
            raise SourceError("too_large")
    return buffer.getvalue()


def head(item: Item) -> bytes:
    """Return the first decompressed bytes of *item*, or as many as come before any damage."""
    start = b""
    with closing(chunks(item)) as pieces:
        try:
            for piece in pieces:
                start += piece[:HEAD_SIZE]
                if len(start) >= HEAD_SIZE:
                    break
        except SourceError:
            pass  # Reading reports it, once the file is known to be a session.
    return start[:HEAD_SIZE]


def opened(item: Item) -> IO[bytes]:
    """Open the decompressed bytes of *item* as a stream that cannot seek."""
    return as_stream(chunks(item))


def as_stream(pieces: Generator[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Pieces(pieces), _CHUNK_SIZE)


def expanded(stream: IO[bytes], name: str) -> Generator[bytes]:
    """Yield what is left of *stream*, decompressed as its *name* says."""
    if name.endswith(".gz"):
        return _bounded(_gunzip(stream))
    if name.endswith(".zst"):
        return _bounded(_unzstd(stream))
    return _plain(stream)


def check_expansion(compressed: int, size: int) -> None:
    """Refuse a decompression bomb."""
    if size > max(RATIO_APPLIES_FROM, compressed * MAX_RATIO):
        raise SourceError("too_large")


def _plain(stream: IO[bytes]) -> Generator[bytes]:
    while chunk := stream.read(_CHUNK_SIZE):
        yield chunk


def _bounded(steps: Iterator[tuple[int, bytes]]) -> Generator[bytes]:
    """Pass on each step's output, and refuse a bomb. A step also says how much input it took."""
    taken = given = 0
    for size, piece in steps:
        taken += size
        given += len(piece)
        check_expansion(taken, given)
        for start in range(0, len(piece), _CHUNK_SIZE):
            yield piece[start : start + _CHUNK_SIZE]


def _gunzip(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    decoder = None
    for data in _plain(stream):
        # Members may follow one another, and tape padding may follow them.
        while data := data if decoder else data.lstrip(b"\0"):
            decoder = decoder or zlib.decompressobj(wbits=31)
            try:
                piece = decoder.decompress(data, _CHUNK_SIZE)
            except zlib.error:
                raise SourceError("corrupt") from None
            rest = decoder.unused_data if decoder.eof else decoder.unconsumed_tail
            yield len(data) - len(rest), piece
            data, decoder = rest, None if decoder.eof else decoder
    if decoder:
        raise SourceError("corrupt")


def _unzstd(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    # The library's stream reader takes a file that is cut short for a whole one.
    import zstandard

    library, decoder = zstandard.ZstdDecompressor(), None
    for chunk in _plain(stream):
        for start in range(0, len(chunk), _ZSTD_STEP):
            data = chunk[start : start + _ZSTD_STEP]
            while data:
                decoder = decoder or library.decompressobj()
                try:
                    piece = decoder.decompress(data)
                except zstandard.ZstdError:
                    raise SourceError("corrupt") from None
                rest = decoder.unused_data
                yield len(data) - len(rest), piece
                data, decoder = rest, None if decoder.eof else decoder
    if decoder:
        raise SourceError("corrupt")


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Generator[bytes]) -> None:
        self._pieces = pieces
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer)
        self._rest = self._rest or memoryview(next(self._pieces, b""))
        size = min(len(target), len(self._rest))
        target[:size], self._rest = self._rest[:size], self._rest[size:]
        return size

    def close(self) -> None:
        self._pieces.close()
        super().close()
