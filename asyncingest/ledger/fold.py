"""Fold the partial files into the final ones."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

import anyio
import msgspec

from asyncingest.errors import IngestError
from asyncingest.ledger import files
from asyncingest.ledger.cache import Seal
from asyncingest.ledger.damage import set_aside
from asyncingest.ledger.disk import write_synced
from asyncingest.ledger.entries import Span
from asyncingest.ledger.opening import check_sources
from asyncingest.ledger.reader import Ledger
from asyncingest.ledger.records import LEDGER_ORDER, Articles, Source, rejections_of
from asyncingest.ledger.store import Store
from asyncingest.stamps import take_stamp

if TYPE_CHECKING:
    from asyncingest.ledger.links import Matcher

_CHUNK_BYTES = 2 << 20
_CHUNK_ROWS = 4000


async def fold(store: Store, wiki_signature: str, load_matcher: Callable[[], "Matcher"]) -> None:
    """Bring the final files and `store.totals` up to date."""
    await check_sources(store, list(store.unchecked))
    with anyio.CancelScope(shield=True):
        await store.checkpoint()
    sources = sorted(store.sources.values(), key=LEDGER_ORDER)
    if not store.is_changed and wiki_signature == store.wiki_signature:
        if store.settings.write:
            await _replace(store, {files.MANIFEST: _lines(sources)})
            await store.cache.reseal(_seal(store))
        return

    from asyncingest.ledger.links import link

    held = [(source, store.cards(source)) for source in sources]
    endings, store.totals = link(held, load_matcher())
    if not store.settings.write:
        return
    if store.is_scrubbed:  # First, so that no copy outlasts the final files' own after a kill.
        _delete_copies(store)
    articles = (
        Articles(s.source_key, [card.candidate_id for card in cards], s.article_slugs, s.run_at)
        for s, cards in held
    )
    moved: dict[str, list[Span]] = {}
    with Ledger(store.folder) as ledger:
        _require_untouched(store)
        contents = {
            files.CANDIDATES: _candidate_lines(store, ledger, sources, endings, moved),
            files.REJECTED: _lines(row for source in sources for row in rejections_of(source)),
            files.ARTICLE_MAP: _lines(articles),
            files.MANIFEST: _lines(sources),
        }
        await _replace(store, contents)
    store.candidates_stamp = take_stamp(store.folder / files.CANDIDATES)
    for key, spans in moved.items():
        store.holdings[key].spans = spans
    store.partials.delete()
    if store.is_scrubbed:  # A search may have built it again meanwhile.
        files.delete_database(store.folder / files.SEARCH_INDEX)
    store.purged_keys.clear()
    store.wiki_signature, store.is_changed, store.is_scrubbed = wiki_signature, False, False
    _prune_shortcuts(store)
    await store.cache.rewrite(_seal(store), store.visits, store.holdings)


def _delete_copies(store: Store) -> None:
    """Databases go whole, as their free pages and full-text segments keep deleted words."""
    files.delete_database(store.folder / files.SEARCH_INDEX)
    if store.purged_keys:
        files.delete_database(store.folder / files.CACHE)
    if (store.folder / files.DAMAGED).exists():
        unwanted = store.purged_keys | store.forgotten.keys()
        set_aside(store.folder, (), store.gate.redact, unwanted)


async def _replace(store: Store, contents: dict[str, Iterator[bytes]]) -> None:
    """Write every file under a temporary name, and only then rename them, in order."""
    for name, chunks in contents.items():
        await write_synced(files.temporary(store.folder / name), "wb", chunks)
    _require_untouched(store)
    for name in contents:
        written = files.temporary(store.folder / name)
        # No later write can give this mtime, so even an edit in the same tick breaks the seal.
        stat = written.stat()
        os.utime(written, ns=(stat.st_atime_ns, stat.st_mtime_ns - 1))
        written.replace(store.folder / name)
    files.sync_folder(store.folder)


def _require_untouched(store: Store) -> None:
    """Text is copied by its offsets, which an editor or a sync tool would have moved."""
    now, then = take_stamp(store.folder / files.CANDIDATES), store.candidates_stamp
    if now[:2] != then[:2] or not store.partials.is_as_written():  # A backup may alter the ctime.
        raise IngestError(
            "Another program changed the ledger's files during this run. Run again: that "
            "checks them, and reuses all that was checkpointed."
        )


def _candidate_lines(
    store: Store,
    ledger: Ledger,
    sources: list[Source],
    endings: Iterator[bytes],
    moved: dict[str, list[Span]],
) -> Iterator[bytes]:
    """Copy each body from where it is, end its line, and note its new place in *moved*."""
    chunk: list[bytes] = []
    offset = flushed = 0
    for source in sources:
        spans = moved[source.source_key] = []
        for span, ending in zip(store.holdings[source.source_key].spans, endings, strict=False):
            chunk += ledger.read(span), ending
            spans.append((files.CANDIDATES, offset, span[2]))
            offset += span[2] + len(ending)
            if offset - flushed > _CHUNK_BYTES:
                yield b"".join(chunk)
                chunk, flushed = [], offset
    yield b"".join(chunk)


def _lines(rows: Iterable[object]) -> Iterator[bytes]:
    rest, encoder = iter(rows), msgspec.json.Encoder()
    while chunk := encoder.encode_lines(islice(rest, _CHUNK_ROWS)):
        yield chunk


def _prune_shortcuts(store: Store) -> None:
    if store.passed_over:
        visited = {key for visit in store.visits.values() for key in visit.keys.values()}
        store.passed_over = {k: v for k, v in store.passed_over.items() if k in visited}


def _seal(store: Store) -> Seal:
    return Seal(
        store.rules_digest, store.stamps(), store.wiki_signature, store.totals, store.passed_over
    )
