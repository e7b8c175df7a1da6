"""One writer at a time."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
from filelock import FileLock, Timeout

from asyncingest.errors import IngestError
from asyncingest.ledger import files

_POLL_SECONDS = 0.05


class LedgerInUseError(IngestError):
    def __init__(self) -> None:
        super().__init__(
            "The ledger is in use by another asyncingest run. Wait for it with --wait SECONDS, "
            "or choose another folder with --output-dir."
        )


@asynccontextmanager
async def write_lock(folder: Path, wait: float) -> AsyncIterator[None]:
    """Create *folder* if need be, and hold its lock. The system frees it if the process dies."""
    files.make_private_folder(folder)
    lock = FileLock(folder / files.LOCK, mode=0o600, thread_local=False)
    deadline = anyio.current_time() + wait
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if anyio.current_time() >= deadline:
                raise LedgerInUseError from None
            await anyio.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()
