"""List a container's sources with plain blocking code, off the event loop."""

from collections.abc import AsyncIterator, Iterator

from asyncingest.errors import SourceError
from asyncingest.sources.adapter import Item

_BATCH_ITEMS = 256
_BATCH_BYTES = 4 << 20


async def in_thread(items: Iterator[Item]) -> AsyncIterator[Item]:
    """Yield *items*, which a thread fetches a batch at a time, and then any failure."""
    from anyio import to_thread

    while True:
        batch, has_more, failure = await to_thread.run_sync(_next_batch, items)
        for item in batch:
            yield item
        if failure:
            raise failure
        if not has_more:
            return


def _next_batch(items: Iterator[Item]) -> tuple[list[Item], bool, SourceError | None]:
    batch, size = [], 0
    try:
        for item in items:
            batch.append(item)
            size += item.size
            # A handle is good only until its container moves on.
            if item.handle or size >= _BATCH_BYTES or len(batch) == _BATCH_ITEMS:
                return batch, True, None
    except SourceError as error:
        return batch, False, error
    return batch, False, None
