"""Turn origins into items, and items into sessions."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, closing

from asyncingest.errors import SourceError, error_code
from asyncingest.settings import Settings
from asyncingest.sources import registry
from asyncingest.sources.adapter import Item, Origin, Session
from asyncingest.sources.threaded import in_thread


def read(item: Item) -> Session:
    """Start to read *item*. The session's fields are final once its messages are consumed.

    :raises SourceError: here, or from the messages
    """
    if item.error:
        raise SourceError(item.error)
    return registry.adapter(item.adapter).read(item)


async def split(origin: Origin, settings: Settings) -> AsyncGenerator[Item]:
    """List the sources of a container. A member that nothing recognises has no adapter.

    :raises SourceError: if the container fails, even part way
    """
    if origin.adapter:
        whole = Item(origin.adapter, origin.path, size=origin.stamp[0] if origin.stamp else 0)
        items = _split_item(whole, settings)
    else:
        items = _split_archive(origin.path, settings)
    try:
        async with aclosing(items):
            async for item in items:
                yield item
    except OSError as error:
        raise SourceError(error_code(error)) from None


async def _split_item(item: Item, settings: Settings) -> AsyncGenerator[Item]:
    split = item.adapter and not item.error and registry.adapter(item.adapter).split
    if not split:
        yield item
        return
    parts = split(item, settings)
    try:
        async for part in parts:
            part.archive = item.archive
            yield part
    finally:
        if isinstance(parts, AsyncGenerator):
            await parts.aclose()


async def _split_archive(path: str, settings: Settings) -> AsyncGenerator[Item]:
    from asyncingest.sources import archives

    with closing(archives.items(path, settings.only)) as members:
        async for member in in_thread(members):
            try:
                async with aclosing(_split_item(member, settings)) as items:
                    async for item in items:
                        yield item
            except SourceError as error:  # The members after a damaged one are still good.
                yield Item(member.adapter, member.path, archive=path, error=error.code)
