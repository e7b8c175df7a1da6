"""A ledger open for writing: its rows in memory, its text on disk, each change in the partials."""

import sys
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from asyncingest.conversation import now
from asyncingest.ledger import files
from asyncingest.ledger.cache import Cache, Seal, Totals, Visit
from asyncingest.ledger.entries import Card, Draft, Holding, Span, keeps_all
from asyncingest.ledger.forgotten import read_forgotten
from asyncingest.ledger.partials import Partials
from asyncingest.ledger.reader import Ledger
from asyncingest.ledger.records import Source
from asyncingest.settings import Settings
from asyncingest.stamps import Stamp, take_stamp

if TYPE_CHECKING:
    from asyncingest.privacy.gate import Gate

_SEALED = (
    files.MANIFEST,
    files.CANDIDATES,
    files.REJECTED,
    files.ARTICLE_MAP,
    files.FORGOTTEN,
    files.DAMAGED,
)
# Thousands of rows have the same few values here, and need not each keep a copy.
_REPEATED = ("tool", "record_type", "project_key", "format", "redaction_status", "rules_digest")


class Store:
    """Without `settings.write` it does the same sums, and touches no file."""

    def __init__(self, settings: Settings, digest: str, ledger: Ledger, cache: Cache) -> None:
        self.settings = settings
        self.folder = settings.ledger_dir
        self.rules_digest = digest
        self.ledger = ledger
        """The files as they were when opened."""
        self.cache = cache
        self.run_at = now()
        self.forgotten = read_forgotten(self.folder)
        self.purged_keys: set[str] = set()
        self.candidates_stamp = ledger.stamps[files.CANDIDATES]
        """Of the file that the spans point into."""

        seal = cache.seal()
        # Other rules may recognise what these passed by, so they look at everything again.
        self.visits = {} if seal and seal.rules_digest != digest else cache.visits()
        """By the hash of the origin's path."""
        self._new_visits: dict[str, Visit] = {}

        self.unchecked: dict[str, list[Span]] = {}
        """The candidates that are not known to pass today's gate."""
        self.sources: dict[str, Source] = {}
        if not (seal and self._load_sealed(seal)):
            seal = None
            self._load({}, ledger.final_spans())
        self.totals = seal.totals if seal else Totals()
        self.wiki_signature = seal.wiki_signature if seal else ""
        self.passed_over = seal.passed_over if seal and not ledger.is_unfinished else {}
        """The session of each source key that was read and rightly has no row."""
        self.is_changed = ledger.is_unfinished or not seal
        """The final files need more than a new manifest."""
        self.is_scrubbed = self.is_changed  # An interrupted run may have removed some.
        """Text may have been removed for privacy, so no copy of it may outlive the next fold."""

        self._listed_reasons: dict[str, list[str]] = {}
        for row in ledger.rejections() if self.is_changed else ():
            self._listed_reasons.setdefault(row.source_key, []).append(row.reason)
        self.partials = Partials(self.folder, ledger.committed)

    def _load_sealed(self, seal: Seal) -> bool:
        """Load the rows without reading the final candidates. Tell whether *seal* holds."""
        if (seal.rules_digest, seal.stamps) != (self.rules_digest, self.stamps()):
            return False
        if self.ledger.is_unfinished:
            self._load(self.holdings, {key: held.spans for key, held in self.holdings.items()})
        else:
            self.sources, _ = self.ledger.replay({})
        return not self.ledger.damage  # A failing disk changes bytes and no stamp.

    def _load(self, trusted: dict[str, Holding], final_spans: dict[str, list[Span]]) -> None:
        self.sources, spans = self.ledger.replay(final_spans)
        self.holdings = {k: held for k, held in trusted.items() if spans.get(k) is held.spans}
        rest = (self.sources.keys() | spans.keys()) - self.holdings.keys()
        self.unchecked = {key: spans.get(key, []) for key in sorted(rest)}

    @cached_property
    def holdings(self) -> dict[str, Holding]:
        return self.cache.holdings()

    @cached_property
    def gate(self) -> "Gate":
        from asyncingest.privacy.gate import Gate  # An unchanged run needs none.

        return Gate(self.settings.privacy)

    def stamps(self) -> dict[str, Stamp]:
        return {name: take_stamp(self.folder / name) for name in _SEALED}

    def is_reusable(self, key: str) -> bool:
        """Apply the contract's conditions. `checks` clears the digest of an incomplete source."""
        row = self.sources.get(key)
        return bool(row and row.parse_status != "failed" and row.rules_digest == self.rules_digest)

    def find(self, name: str) -> list[Source]:
        """Return the rows that have *name* among their `Source.names`."""
        keys = self._index.get(name)
        return [self.sources[key] for key in keys] if keys else []

    def put(self, draft: Draft, replaces: Iterable[str] = ()) -> None:
        """Add a source in place of any with its key and of those in *replaces*, all at once."""
        source, replaced = draft.source, list(replaces)
        for key in (*replaced, source.source_key):
            if key in self.holdings and not keeps_all(draft.cards, self.holdings[key].cards):
                self._scrub(self.sources[key])  # People edit a session to take a secret out.
            self._drop(key)
        for name in _REPEATED:
            setattr(source, name, sys.intern(getattr(source, name)))
        spans = self._stage(source, "put", draft.rows, replaced)
        self.holdings[source.source_key] = Holding(draft.cards, spans)
        self._add(source)

    def update(self, source: Source, **changes: object) -> None:
        """Change *source*'s row, and keep its candidates."""
        self._unlist(source)
        for name, value in changes.items():
            setattr(source, name, value)
        self._stage(source, "update", [], [])
        self._add(source)

    def remove(self, source: Source) -> None:
        self.is_scrubbed |= source.candidate_count > 0
        self._drop(source.source_key)
        self._stage(source, "remove", [], [])

    def purge(self, source: Source) -> None:
        """Remove *source*, and at the next fold every trace of its text."""
        self.remove(source)
        self._scrub(source)

    def cards(self, source: Source) -> list[Card]:
        """Return *source*'s cards, first checking its candidates if that is still to do."""
        key = source.source_key
        if key in self.unchecked:
            self._check(source, self.unchecked.pop(key))
        return self.holdings[key].cards

    def note_visit(self, origin_key: str, visit: Visit) -> None:
        self.visits[origin_key] = self._new_visits[origin_key] = visit

    async def checkpoint(self) -> None:
        """Make every change so far survive a crash."""
        visits, self._new_visits = self._new_visits, {}
        if not self.settings.write:
            self.partials.discard()
            return
        if self.partials.staged_size:
            await self.partials.sync()
        if visits:
            await self.cache.add_visits(visits)

    def _check(self, source: Source, spans: list[Span]) -> None:
        from asyncingest.ledger.checks import recheck

        rows, key = list(map(self.ledger.read, spans)), source.source_key
        draft = recheck(source, rows, self._listed_reasons.pop(key, []), self.gate)
        bodies = [row[:-1] for row in draft.rows]
        is_same = len(rows) == len(bodies) and all(map(bytes.startswith, rows, bodies))
        if is_same and draft.source == source:
            kept = [(*span[:2], len(body)) for span, body in zip(spans, bodies, strict=True)]
            self.holdings[key] = Holding(draft.cards, kept)
        else:
            for name in Source.__struct_fields__:  # In place: the caller still holds *source*.
                setattr(source, name, getattr(draft.source, name))
            self.put(Draft(source, draft.rows, draft.cards))

    def _scrub(self, source: Source) -> None:
        self.purged_keys.update((source.source_key, source.session_hash))
        self.is_scrubbed = True

    def _stage(
        self, source: Source, action: str, rows: list[bytes], replaces: list[str]
    ) -> list[Span]:
        self.is_changed = True
        source.run_at = self.run_at
        return self.partials.stage(source, action, rows, replaces)

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for key, source in self.sources.items():
            for name in source.names:
                index.setdefault(name, []).append(key)
        return index

    def _add(self, source: Source) -> None:
        for name in source.names:
            self._index.setdefault(name, []).append(source.source_key)
        self.sources[source.source_key] = source

    def _drop(self, key: str) -> None:
        if key in self.sources:
            self._unlist(self.sources[key])
            del self.sources[key]
        self.holdings.pop(key, None)
        self.unchecked.pop(key, None)

    def _unlist(self, source: Source) -> None:
        for name in source.names:
            self._index[name].remove(source.source_key)
            if not self._index[name]:
                del self._index[name]
