"""Join ledgers. The result is the same in whatever order and grouping they are joined."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import anyio
import anyio.lowlevel
import msgspec
from msgspec.structs import replace

from asyncingest import log
from asyncingest.engine import run
from asyncingest.engine.progress import Progress
from asyncingest.engine.recipe import recipe_for
from asyncingest.engine.summary import Summary
from asyncingest.engine.versions import Version
from asyncingest.errors import SOURCE_ERRORS, IngestError
from asyncingest.ledger import files
from asyncingest.ledger.checks import recheck
from asyncingest.ledger.entries import Draft
from asyncingest.ledger.forgotten import Forgotten, Identity, read_forgotten
from asyncingest.ledger.header import require_guards
from asyncingest.ledger.opening import MOST_STAGED, open_store
from asyncingest.ledger.projects import Exclusions
from asyncingest.ledger.reader import Ledger
from asyncingest.ledger.records import GONE, Candidate, Source, stand_in
from asyncingest.ledger.store import Store
from asyncingest.settings import Settings

_NEWEST_ONLY = "merged"
"""Among a row's places: it stands beside others of its identity only for being the newest."""


async def merge(
    settings: Settings, folders: Sequence[Path], progress: Progress | None = None
) -> Summary:
    """Add the ledgers in *folders*, which are only read, to that of *settings*.

    :raises IngestError: if one is no ledger, or was written with rules that *settings* lack
    """
    progress, recipe = progress or Progress(), recipe_for(settings)
    run.start("merge", settings)
    with ExitStack() as stack:
        with progress.stage("open"):
            inputs = [_Input(stack.enter_context(_open(f, settings))) for f in folders]
        for number, each in enumerate(inputs, 1):
            if lines := len(each.ledger.damage):
                log.event("input_damaged", "warning", input=number, lines=lines)
                progress.damaged_lines += lines
            progress.total_bytes += sum(map(each.size, each.spans))
        async with open_store(settings, recipe.rules_digest) as store:
            with progress.stage("read"):
                _unite_forgotten(store, inputs)
                keys_met = await _join(store, inputs, progress)
            return await run.finish(store, keys_met, progress)


def _open(folder: Path, settings: Settings) -> Ledger:
    if not any(os.path.isfile(folder / n) for n in (files.MANIFEST, files.PARTIAL_MANIFEST)):
        raise IngestError(f"{folder} is not a ledger. Name the folder that has {files.MANIFEST}.")
    ledger = Ledger(folder)
    try:
        require_guards(ledger.header, settings)
    except IngestError as error:
        ledger.close()
        raise IngestError(f"Cannot merge {folder}. {error}") from None
    return ledger


class _Input:
    """A ledger's rows. Its text stays on disk."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.marks = read_forgotten(ledger.folder).marks
        sources, self.spans = ledger.replay(ledger.final_spans())
        for key in self.spans.keys() - sources.keys():
            first = msgspec.json.decode(ledger.read(self.spans[key][0]), type=Candidate)
            sources[key] = stand_in(first, len(self.spans[key]))
        self.rows = _by_identity(sources.values())
        self._reasons: defaultdict[str, list[str]] = defaultdict(list)
        for rejection in ledger.rejections():
            self._reasons[rejection.source_key].append(rejection.reason)

    def size(self, key: str) -> int:
        return sum(length for *_, length in self.spans.get(key, ()))

    def gated(self, row: Source, store: Store) -> Draft:
        lines = list(map(self.ledger.read, self.spans.get(row.source_key, ())))
        if _is_held(store, row, lines):  # Ours wins the tie, so this one needs no text.
            return Draft(row, [], store.cards(store.sources[row.source_key]))
        made = recheck(row, lines, self._reasons.get(row.source_key, []), store.gate)
        if made.source.error and made.source.error not in SOURCE_ERRORS:
            made.source.error = "unreadable"
        return made


def _is_held(store: Store, row: Source, lines: list[bytes]) -> bool:
    """Tell whether the output has these very bytes, which have then passed our gate already."""
    key = row.source_key
    if not store.is_reusable(key) or _content(store.sources[key]) != _content(row):
        return False
    spans = store.holdings[key].spans
    return len(spans) == len(lines) and all(
        span[0] == files.CANDIDATES and line.startswith(store.ledger.read(span))
        for span, line in zip(spans, lines, strict=True)
    )


def _content(row: Source) -> Source:
    """Leave out what differs between two ledgers of the same source."""
    return replace(row, run_at="", places=[], article_slugs=[], parse_status="skipped")


@dataclass(slots=True)
class _Copy:
    """One ledger's row of an identity."""

    draft: Draft
    is_ours: bool
    """It is already in the output, and so `draft` has no text."""

    @property
    def key(self) -> str:
        return self.draft.source.source_key

    @property
    def age(self) -> tuple[bool, str, tuple[int, int], str]:
        """Greater for newer content. What has lost its conversation never replaces what has not."""
        cards = self.draft.cards
        reach = (cards[-1].episode, len(cards[-1].turns)) if cards else (0, 0)
        return bool(cards), self.draft.source.updated_at, reach, self.key

    def is_continued_by(self, other: "_Copy") -> bool:
        ours, theirs = (Version(c.draft.source, c.draft.cards) for c in (self, other))
        return other.age > self.age and theirs.holds(ours)


def _unite_forgotten(store: Store, inputs: list[_Input]) -> None:
    marks = store.forgotten.marks.union(*(each.marks for each in inputs))
    if marks != store.forgotten.marks:
        store.forgotten, store.is_changed, store.is_scrubbed = Forgotten(marks), True, True
        if store.settings.write:  # First: any later writer then finishes the removal.
            store.forgotten.save(store.folder)


async def _join(store: Store, inputs: list[_Input], progress: Progress) -> list[str]:
    """Settle one identity at a time. Return the keys of the inputs' rows that are kept."""
    ours = _by_identity(store.sources.values())
    excluded = Exclusions(store.settings.exclude_project).keys
    keys_met: list[str] = []
    for identity in sorted(set(ours).union(*(each.rows for each in inputs))):
        rows = ours.get(identity, [])
        ledgers = [[_Copy(Draft(row, [], store.cards(row)), True) for row in rows]]
        for each in inputs:
            theirs = each.rows.get(identity, []) if identity[1] not in excluded else []
            ledgers.append([_Copy(each.gated(row, store), False) for row in theirs])
            progress.sources += len(theirs)
            progress.bytes += sum(each.size(row.source_key) for row in theirs)
        kept = _settle(store, [[c for c in held if _is_wanted(store, c)] for held in ledgers])
        keys_met += kept & {copy.key for held in ledgers[1:] for copy in held}
        for copy in ledgers[0]:
            if store.forgotten.covers(copy.draft.source, copy.draft.cards):
                store.purge(copy.draft.source)
            elif copy.key not in kept and copy.key in store.sources:
                store.remove(copy.draft.source)
        if store.partials.staged_size > MOST_STAGED:
            with anyio.CancelScope(shield=True):
                await store.checkpoint()
        progress.advance(0)
        await anyio.lowlevel.checkpoint()
    return keys_met


def _is_wanted(store: Store, copy: _Copy) -> bool:
    source = copy.draft.source
    # A file that was never read is its own machine's business, and could never be cleared here.
    was_read = bool(source.content_hash or copy.draft.cards)
    return was_read and not store.forgotten.covers(source, copy.draft.cards)


def _settle(store: Store, ledgers: list[list[_Copy]]) -> set[str]:
    """Write the rows that stay of one identity, and return their keys."""
    copies = [copy for held in ledgers for copy in held]
    if not copies:
        return set()
    # A ledger that holds two of them has seen two conversations. Those stay for good, and the
    # rest compete to be the newest. Neither choice depends on when a ledger joins.
    distinct = [copy for held in ledgers for copy in _conversations(held)]
    lasting = {c.key for c in distinct if not any(map(c.is_continued_by, distinct))}
    kept = lasting | {max(copies, key=lambda copy: copy.age).key}
    replaced = [copy.key for copy in ledgers[0] if copy.key not in kept]
    for key in sorted(kept):
        same = [copy for copy in copies if copy.key == key]
        places = {place for copy in same for place in copy.draft.source.places} - {_NEWEST_ONLY}
        places |= {_NEWEST_ONLY} if lasting and key not in lasting else set()
        best = max(same, key=lambda copy: _quality(copy, store.rules_digest))
        _write(store, best, sorted(places), replaced)
    return kept


def _conversations(held: list[_Copy]) -> list[_Copy]:
    """Return those of one ledger's rows that no newer, different content may replace."""
    if held and held[0].draft.source.record_type == "prompt-history":
        return held  # Its identity is a path, which another machine may well have too.
    own = [copy for copy in held if _NEWEST_ONLY not in copy.draft.source.places]
    return own if len(held) > 1 else []


def _quality(copy: _Copy, rules_digest: str) -> tuple[object, ...]:
    """Choose among rows of the same content: the fullest, and then the one in best standing."""
    source, cards = copy.draft.source, copy.draft.cards
    standing = source.parse_status != "failed", source.skip_reason != GONE
    content = msgspec.json.encode(_content(source))
    return (
        *(len(cards), source.rules_digest == rules_digest, bool(source.rules_digest), standing),
        *([card.candidate_id for card in cards], content, copy.is_ours),
    )


def _write(store: Store, copy: _Copy, places: list[str], replaced: list[str]) -> None:
    source = copy.draft.source
    if source.parse_status != "failed":
        if copy.is_ours and source.skip_reason != GONE:
            source.parse_status = "unchanged"
        else:
            is_skipped = source.skip_reason or not source.candidate_count
            source.parse_status = "skipped" if is_skipped else "processed"
    if not copy.is_ours:
        source.places = places
        store.put(copy.draft, replaced)
    elif source.places != places:
        store.update(source, places=places)


def _by_identity(rows: Iterable[Source]) -> dict[Identity, list[Source]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.identity].append(row)
    return dict(grouped)
