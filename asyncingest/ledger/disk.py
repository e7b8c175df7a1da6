"""Write a file to the disk itself, without holding up the event loop."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import anyio.lowlevel
import anyio.to_thread
from aiofiles.threadpool.binary import AsyncFileIO

from asyncingest import log
from asyncingest.ledger.files import private


async def write_synced(
    path: Path, mode: Literal["ab", "wb"], chunks: Iterable[bytes | bytearray]
) -> None:
    # Opening and closing take less time than handing them to a thread would.
    with open(path, mode, buffering=0, opener=private) as file:  # noqa: ASYNC230
        writer, rest = AsyncFileIO(file, loop=None, executor=None), iter(chunks)
        chunk = next(rest, None)
        try:
            while chunk is not None:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(_write, writer, memoryview(chunk))
                    await anyio.lowlevel.checkpoint()
                    chunk = next(rest, None)  # Made while the one before is being written.
        except ExceptionGroup as group:
            raise log.first_cause(group) from None
        await anyio.to_thread.run_sync(os.fsync, file.fileno())


async def _write(file: AsyncFileIO, content: memoryview) -> None:
    while content:
        content = content[await file.write(content) :]
