"""Check a ledger's ids, counts, order and cross-references, without changing or quoting it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import msgspec

from asyncingest.keys import digest
from asyncingest.knowledge.fingerprint import fingerprint
from asyncingest.ledger import files
from asyncingest.ledger.damage import read_set_aside
from asyncingest.ledger.entries import Span
from asyncingest.ledger.forgotten import read_forgotten
from asyncingest.ledger.reader import Ledger
from asyncingest.ledger.records import LEDGER_ORDER, Articles, Candidate, Rejection, Source

PROBLEMS = {
    "damaged_line": "The line is not a valid row.",
    "wrong_id": "An id does not follow from the row's other fields.",
    "wrong_count": "The source has more or fewer candidates than its row says.",
    "doubled_row": "The row is there more than once.",
    "out_of_order": "The rows are not sorted.",
    "unknown_source": "The manifest has no row for it.",
    "unknown_candidate": "It is marked as a duplicate of a candidate that is not there.",
    "disagreement": "It does not agree with the source's other rows.",
}

_decode = msgspec.json.Decoder(Candidate).decode


class Finding(msgspec.Struct, frozen=True, omit_defaults=True):
    file: str
    problem: str
    source_key: str = ""
    line: int = 0


class Verification(msgspec.Struct):
    sources: int
    candidates: int
    unfinished_run: bool
    set_aside: int
    """Lines that earlier runs moved to ``damaged.jsonl``."""
    findings: list[Finding]


def verify(folder: Path) -> Verification:
    """Check the ledger in *folder*.

    :raises IngestError: if there is none, or its header or list of forgotten sources is damaged
    """
    with Ledger.open(folder) as ledger:
        read_forgotten(folder)
        check = _Check(ledger)
        found = [*check.manifest(), *check.candidates(), *check.rejections(), *check.articles()]
        found += (Finding(name, "damaged_line", line=line) for name, line in ledger.damage)
    return Verification(
        len(check.sources),
        sum(map(len, check.spans.values())),
        ledger.is_unfinished,
        len(read_set_aside(folder)),
        list(dict.fromkeys(found)),
    )


class _Check:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.sources, self.spans = ledger.replay(ledger.final_spans())
        self._ids: dict[str, list[str]] = {}
        # Only a fold brings the files into line with each other, and the original did not sort.
        self._is_folded = not ledger.is_unfinished
        self._is_sorted = self._is_folded and all(s.format_version for s in self.sources.values())

    def manifest(self) -> Iterator[Finding]:
        rows = [row for row, _ in self._ledger.rows(files.MANIFEST, Source)]
        for key, count in Counter(row.source_key for row in rows).items():
            if count > 1:
                yield _finding(files.MANIFEST, "doubled_row", key)
        if self._is_sorted and rows != sorted(rows, key=LEDGER_ORDER):
            yield Finding(files.MANIFEST, "out_of_order")
        for key, source in self.sources.items():
            # A row that stands in for a lost one has no content hash to derive its key from.
            if source.content_hash and key != source.proper_key:
                yield _finding(files.MANIFEST, "wrong_id", key)
            if source.candidate_count != len(self.spans.get(key, ())):
                yield _finding(files.MANIFEST, "wrong_count", key)

    def candidates(self) -> Iterator[Finding]:
        originals: dict[str, str] = {}
        for key, spans in self.spans.items():
            own = [_decode(self._ledger.read(span)) for span in spans]
            self._ids[key] = [candidate.candidate_id for candidate in own]
            originals |= {id_: key for c in own for id_ in (c.duplicate_of, c.near_duplicate_of)}
            for problem in _problems(own, self.sources.get(key)):
                yield _finding(spans[0][0], problem, key)
        if self._is_folded:
            known = {"", *(id_ for ids in self._ids.values() for id_ in ids)}
            for id_ in sorted(originals.keys() - known):
                yield _finding(files.CANDIDATES, "unknown_candidate", originals[id_])
        if self._is_sorted and any(a > b for a, b in pairwise(self._spans_in_order())):
            yield Finding(files.CANDIDATES, "out_of_order")

    def rejections(self) -> Iterator[Finding]:
        listed = defaultdict(list)
        for name in (files.REJECTED, files.PARTIAL_REJECTED):
            for row, _ in self._ledger.rows(name, Rejection):
                if name == files.REJECTED:
                    listed[row.source_key].append(row.reason)
                if row.rejection_id != digest(row.source_key, row.reason):
                    yield _finding(name, "wrong_id", row.source_key)
        if self._is_sorted:  # The original's rows do not name their rejections.
            expected = {key: source.rejections for key, source in self.sources.items()}
            yield from _compare(files.REJECTED, listed, expected)

    def articles(self) -> Iterator[Finding]:
        listed = defaultdict(list)
        for row, _ in self._ledger.rows(files.ARTICLE_MAP, Articles):
            listed[row.source_key].append((row.candidate_ids, row.article_slugs))
        if self._is_folded:
            expected = {
                k: [(self._ids.get(k, []), s.article_slugs)] for k, s in self.sources.items()
            }
            yield from _compare(files.ARTICLE_MAP, listed, expected)

    def _spans_in_order(self) -> Iterator[Span]:
        for source in sorted(self.sources.values(), key=LEDGER_ORDER):
            yield from self.spans.get(source.source_key, ())


def _problems(own: list[Candidate], source: Source | None) -> Iterator[str]:
    for candidate in own:
        made = fingerprint(candidate.text)
        identity = candidate.tool, candidate.project_key, candidate.session_key
        if (
            candidate.fingerprint != made
            or candidate.candidate_id != digest(candidate.source_key, made)
            or candidate.episode_key not in ("", digest(digest(*identity), made))
        ):
            yield "wrong_id"
        if not source:
            yield "unknown_source"
        elif identity != source.identity:
            yield "disagreement"
    for earlier, later in pairwise(c.episode for c in own if c.episode_key):
        if earlier >= later:
            yield "doubled_row" if earlier == later else "out_of_order"


def _compare(
    name: str, listed: Mapping[str, Sequence[object]], expected: Mapping[str, Sequence[object]]
) -> Iterator[Finding]:
    for key in sorted(listed.keys() | expected.keys()):
        if key not in expected:
            yield _finding(name, "unknown_source", key)
        elif listed.get(key, []) != expected[key]:
            yield _finding(name, "disagreement", key)


def _finding(name: str, problem: str, key: str) -> Finding:
    """A damaged key could be any text, so only a hash is repeated."""
    return Finding(name, problem, key if re.fullmatch("[0-9a-f]{64}", key) else "")
