"""The one writer: gates what the readers bring, and decides what it does to the ledger's rows."""

from collections.abc import Collection, Iterable

import msgspec

from asyncingest import log
from asyncingest.engine import standing
from asyncingest.engine.jobs import Job, Outcome
from asyncingest.engine.places import is_archived, origin_of
from asyncingest.engine.predecessors import predecessors
from asyncingest.engine.versions import Version
from asyncingest.ledger.cache import Visit
from asyncingest.ledger.entries import Draft
from asyncingest.ledger.records import GONE, ParseStatus, Source
from asyncingest.ledger.store import Store

ARCHIVE = "archive"
"""The `tool` of a failed archive or folder, which could hold any tool's sessions."""


class Failure(msgspec.Struct):
    tool: str
    name: str
    error: str


class Writer:
    """One pass over some origins."""

    def __init__(self, store: Store, origin_keys: Collection[str], tools: Collection[str]) -> None:
        """*tools* are those of which every origin is among *origin_keys*."""
        self.store = store
        self._origin_keys, self._tools = origin_keys, tools
        self.seen: dict[str, list[str]] = {}
        """The places at which this pass met each source key."""
        self.failures: dict[str, Failure] = {}
        """By place."""
        self.has_released = False
        """A row has gone that may have stood for older copies, which must then be read."""
        self._excluded_projects: set[str] = set()

    def covers(self, visit: Visit) -> bool:
        """Tell whether the ledger still accounts for all that *visit* found."""
        is_reusable = self.store.is_reusable
        return all(is_reusable(key) or self._stays_passed_over(key) for key in visit.keys.values())

    def known_key(self, place: str) -> str:
        keys = (row.source_key for row in self.store.find(place))
        return next(filter(self.store.is_reusable, keys), "")

    def reuse(self, key: str, place: str) -> None:
        """Note that *place* holds content that was dealt with before."""
        row = self.store.sources.get(key)
        if row is None:
            self.has_released |= key not in self.store.passed_over
            return
        if place not in row.places or row.skip_reason == GONE:
            standing.mark_present(self.store, row, place)
        self._see(row, place, "unchanged")

    def accept(self, job: Job, outcome: Outcome) -> None:
        """Apply a reading that did not fail."""
        for row in self.store.find(job.place):
            if standing.is_never_read(row):
                self.store.remove(row)
        if outcome.excluded_project:
            self._exclude(outcome)
        elif outcome.draft:
            self._accept_draft(outcome.draft, job.place, outcome)
        else:
            self.reuse(outcome.source_key, job.place)

    def offer(self, new: Draft, replaced: Iterable[Source] = ()) -> bool:
        """Write *new* in place of *replaced* and of its older versions, unless one is newer."""
        from asyncingest.ledger.regating import gated

        store, new = self.store, gated(new, self.store.gate) if new.rows else new
        key = new.source.source_key
        doomed = {row.source_key: row for row in replaced}
        version = Version(new.source, new.cards)
        rivals = [
            self._version(row)
            for row in store.find(new.source.session)
            if row.source_key != key and row.source_key not in doomed and row.places
        ]
        if any(rival.outranks(version) for rival in rivals):
            for row in (*doomed.values(), *([store.sources[key]] if key in store.sources else ())):
                store.remove(row)
            self._pass_over(new.source)
            return False
        beaten = [rival for rival in rivals if version.outranks(rival)]
        # Where a session has several rows, there is no telling which of them was edited.
        if len(rivals) == 1 and not doomed and key not in store.sources:
            beaten = rivals if version.is_edit_of(rivals[0]) else beaten
        for rival in beaten:
            doomed[rival.source.source_key] = rival.source
            self._pass_over(rival.source)
        store.passed_over.pop(key, None)
        store.put(new, doomed)
        return True

    def settle(self) -> None:
        """Record what failed and what is gone. Call once every origin has been dealt with."""
        store = self.store
        for place, failure in self.failures.items():
            self._record_failure(place, failure)
        for row in [store.sources[key] for key in self._keys_in_scope()]:
            places = self.seen.get(row.source_key)
            if places is None:
                # Of a source whose container failed, nothing is known.
                if not any(origin_of(place) in self.failures for place in row.places):
                    standing.mark_gone(store, row)
            elif places != row.places and row.tool in self._tools:
                places = sorted({*places, *filter(is_archived, row.places)})
                if places != row.places:
                    store.update(row, places=places)

    def _accept_draft(self, new: Draft, place: str, outcome: Outcome) -> None:
        store, source = self.store, new.source
        key = source.source_key
        if source.project_key in self._excluded_projects or store.forgotten.covers(
            source, new.cards, outcome.former_identities
        ):
            self._pass_over(source)
            return
        inherited = predecessors(store, new, outcome.former_identities, place)
        is_empty = not outcome.has_messages and key not in store.sources
        if is_empty and any(row.candidate_count for row in (*store.find(place), *inherited)):
            self._pass_over(source)  # Emptied: the rows that it had count as gone.
            return
        replaced = [*self._release(place, new), *inherited]
        if store.is_reusable(key):
            for row in replaced:
                store.remove(row)
            self.reuse(key, place)
            return
        if key in store.sources:
            source.places = sorted({*store.sources[key].places, place})
        if self.offer(new, replaced):
            self.seen.pop(key, None)
            self._see(store.sources[key], place, source.parse_status)

    def _release(self, place: str, new: Draft) -> list[Source]:
        """Take *place* from the rows of its earlier content. Return those left with no other."""
        store, orphaned = self.store, []
        for row in () if is_archived(place) else store.find(place):
            # Another session's conversation is not replaced by this one, but gone.
            is_another = row.session != new.source.session and row.candidate_count
            if is_another or row.source_key == new.source.source_key:
                continue
            others = [p for p in row.places if p != place]
            if any(origin_of(other) in self._origin_keys for other in others):
                store.update(row, places=others)
                continue
            orphaned.append(row)
            if Version(new.source, new.cards).outranks(self._version(row)):
                self._pass_over(row)
            else:
                kept = {k: v for k, v in store.passed_over.items() if v != row.session}
                store.passed_over, self.has_released = kept, True
        return orphaned

    def _exclude(self, outcome: Outcome) -> None:
        store, project = self.store, outcome.excluded_project
        store.passed_over[outcome.source_key] = ""
        if project not in self._excluded_projects:
            self._excluded_projects.add(project)
            for row in [row for row in store.sources.values() if row.project_key == project]:
                store.purge(row)

    def _record_failure(self, place: str, failure: Failure) -> None:
        store = self.store
        rows = [row for row in store.find(place) if row.source_key not in self.seen]
        rows = [row for row in rows if row.skip_reason != GONE] or rows
        for row in rows or [standing.add_never_read(store, failure.tool, failure.name, place)]:
            standing.mark_failed(store, row, failure.error)
            self._see(row, place, "failed")
            fields = {"tool": row.tool, "source_key": row.source_key, "error": row.error}
            log.event("source_failed", "warning", **fields)

    def _keys_in_scope(self) -> Iterable[str]:
        store = self.store
        if not self._tools:  # Only a container that has recovered leaves a row to clear.
            rows = (row for key in self._origin_keys for row in store.find(key))
            return [row.source_key for row in rows if standing.is_never_read(row)]
        tools = {*self._tools, ARCHIVE}
        return [key for key, row in store.sources.items() if row.tool in tools]

    def _see(self, row: Source, place: str, status: ParseStatus) -> None:
        if row.source_key in self.seen:
            self.seen[row.source_key].append(place)
        else:
            self.seen[row.source_key] = [place]
            row.parse_status, row.run_at = status, self.store.run_at

    def _version(self, row: Source) -> Version:
        return Version(row, self.store.cards(row), self._is_present(row))

    def _is_present(self, row: Source) -> bool:
        return (
            row.source_key in self.seen
            or any(origin_of(place) in self._origin_keys for place in row.places)
            or (row.tool not in self._tools and row.skip_reason != GONE)  # It was not looked for.
        )

    def _pass_over(self, source: Source) -> None:
        self.store.passed_over[source.source_key] = source.session

    def _stays_passed_over(self, key: str) -> bool:
        """A copy that lost to another is weighed again when that one vanishes."""
        session = self.store.passed_over.get(key)
        rows = self.store.find(session) if session else ()
        return session is not None and all(
            row.skip_reason == GONE or self._is_present(row) for row in rows
        )
