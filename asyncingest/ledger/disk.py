"""Write a file to the disk itself, without holding up the event loop."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import anyio.to_thread
from aiofiles.threadpool.binary import AsyncFileIO

from asyncingest.ledger.files import private


async def write_synced(
    path: Path, mode: Literal["ab", "wb"], chunks: Iterable[bytes | bytearray]
) -> None:
    # Opening and closing take less time than handing them to a thread would.
    with open(path, mode, buffering=0, opener=private) as file:  # noqa: ASYNC230
        writer = AsyncFileIO(file, loop=None, executor=None)
        for chunk in chunks:
            rest = memoryview(chunk)
            while rest:
                rest = rest[await writer.write(rest) :]
        await anyio.to_thread.run_sync(os.fsync, file.fileno())
