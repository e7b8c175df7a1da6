"""The CPU step: from a batch of sources to gated candidates, in a thread, a process or on Dask."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from asyncingest.conversation import Message, utc
from asyncingest.engine.jobs import Job, Outcome
from asyncingest.engine.recipe import Recipe
from asyncingest.errors import error_code
from asyncingest.keys import hash_identifier
from asyncingest.knowledge.episodes import bound, cut
from asyncingest.knowledge.records import Episode
from asyncingest.ledger.projects import Exclusions
from asyncingest.ledger.records import FORMAT_VERSION, TOO_SHORT, UNAVAILABLE, Source
from asyncingest.privacy.gate import Gate, Tally
from asyncingest.privacy.huge import HUGE, admit_huge
from asyncingest.sources import reading, registry
from asyncingest.sources.adapter import Adapter, Session
from asyncingest.stamps import take_stamp

_PAUSES = (0.02, 0.08, 0.0)  # After each reading of a file that changed meanwhile.
_GATE_CHUNK = 1 << 19
_LEAST_TEXT = 120


class _Reading(NamedTuple):
    outcome: Outcome
    source: Source | None = None
    episodes: Sequence[Episode] = ()


class Step:
    def __init__(self, recipe: Recipe, gate: Gate | None = None) -> None:
        self._recipe = recipe
        self._gate = gate or Gate(recipe.privacy)
        self._exclusions = Exclusions(recipe.exclude_project)

    def __call__(self, jobs: list[Job]) -> list[Outcome]:
        """Return one outcome for each job. No source's failure reaches the others."""
        # Reading flushes the CPU's cache, so all of it comes before any describing.
        readings = [self._read_file(job) if _is_file(job) else self._read(job) for job in jobs]
        return _drafted(readings)

    def _read_file(self, job: Job) -> _Reading:
        try:
            for pause in _PAUSES:
                before = take_stamp(job.item.path)
                found = self._read(job) if any(before) else _Reading(Outcome())
                if take_stamp(job.item.path) == before:
                    return found
                time.sleep(pause)
        except OSError as error:
            return _Reading(Outcome(error=error_code(error)))
        return _Reading(Outcome(error="source_changed_during_read"))

    def _read(self, job: Job) -> _Reading:
        try:
            return self._extract(job)
        except Exception as error:
            return _Reading(Outcome(error=error_code(error)))

    def _extract(self, job: Job) -> _Reading:
        session = reading.read(job.item)
        adapter = registry.adapter(job.item.adapter)
        if session.content_hash and job.known == self._row(session, adapter).source_key:
            return _Reading(Outcome(job.known))

        gating = _Gating(self._gate)
        episodes, *omitted = bound(cut(gating.admit(session.messages)), self._recipe.max_text)
        source = self._row(session, adapter)
        outcome = Outcome(source.source_key)
        if source.source_key == job.known:
            return _Reading(outcome)
        if source.project_key in self._exclusions.keys or self._exclusions.cover(session):
            outcome.excluded_project = source.project_key
            return _Reading(outcome)

        least = 1 if session.record_type == "memory" else _LEAST_TEXT
        if session.skip_reason or gating.characters < least:
            source.skip_reason, episodes = session.skip_reason or TOO_SHORT, []
            source.rejections.append(source.skip_reason)
        else:
            source.parse_status = "processed"
            source.omitted_episodes, source.omitted_characters = omitted
        if session.bad_records:
            source.rejections.append(UNAVAILABLE)
        source.redactions = dict(sorted(gating.tally.redactions.items()))
        if session.dropped:
            gating.tally.dropped.update(session.dropped)
        source.dropped = dict(sorted(gating.tally.dropped.items()))
        source.places = [job.place]

        outcome.has_messages = gating.has_messages
        outcome.records, outcome.unknown_records = session.records, session.unknown_records
        outcome.former_identities = [
            (adapter.tool, hash_identifier(project), hash_identifier(name))
            for project, name in session.former_ids
        ]
        return _Reading(outcome, source, episodes)

    def _row(self, session: Session, adapter: Adapter) -> Source:
        source = Source(
            "",
            adapter.tool,
            session.record_type,
            session.project_key or hash_identifier(session.project),
            hash_identifier(session.id),
            utc(session.created_at),
            utc(session.updated_at),
            session.format,
            session.content_hash,
            format_version=FORMAT_VERSION,
            rules_digest=self._recipe.rules_digest,
            edits_in_place=adapter.edits_in_place,
            bad_records=session.bad_records,
        )
        source.source_key = source.proper_key
        return source


class _Gating:
    """Passes one source's messages through the gate, a bounded chunk at a time."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self.tally = Tally()
        self.has_messages = False
        self.characters = 0

    def admit(self, messages: Iterable[Message]) -> Iterator[Message]:
        for chunk in _chunks(messages):
            self.has_messages = True
            huge = chunk.pop() if len(chunk[-1].text) > HUGE else None  # It ends its chunk.
            yield from self._counted(self._gate.admit(chunk, self.tally))
            for piece in admit_huge(self._gate, huge, self.tally) if huge else ():
                yield from self._counted([piece])

    def _counted(self, admitted: list[Message]) -> list[Message]:
        if self.characters < _LEAST_TEXT:
            self.characters += sum(len(message.text) for message in admitted)
        return admitted


def _drafted(readings: list[_Reading]) -> list[Outcome]:
    # Only now, so that NumPy's memory does not add to the peak of reading one huge file.
    from asyncingest.ledger.candidates import drafts

    try:
        made = iter(drafts([(each.source, each.episodes) for each in readings if each.source]))
    except Exception as error:
        if len(readings) == 1:
            return [Outcome(error=error_code(error))]
        return [_drafted([each])[0] for each in readings]
    for each in readings:
        each.outcome.draft = next(made) if each.source else None
    return [each.outcome for each in readings]


def _chunks(messages: Iterable[Message]) -> Iterator[list[Message]]:
    chunk, size = [], 0
    for message in messages:
        chunk.append(message)
        size += len(message.text)
        if size > _GATE_CHUNK:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _is_file(job: Job) -> bool:
    item = job.item
    return not (item.part or item.archive or item.handle) and item.data is None
