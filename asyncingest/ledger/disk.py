"""Write a file to the disk itself, without holding up the event loop."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import aiofiles
import anyio.to_thread

from asyncingest.ledger.files import private


async def write_synced(
    path: Path, mode: Literal["ab", "wb"], chunks: Iterable[bytes | bytearray]
) -> None:
    async with aiofiles.open(path, mode, opener=private) as file:
        for chunk in chunks:
            await file.write(chunk)
        await file.flush()
        await anyio.to_thread.run_sync(os.fsync, file.fileno())
