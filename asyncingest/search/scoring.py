"""Score one text: BM25, with more for words that are central or together, and for evidence."""

import math
from collections import defaultdict
from itertools import pairwise

import msgspec

from asyncingest.search.schema import EVIDENCE, TIER
from asyncingest.search.words import Query, Term, indexed

CENTRAL_BONUS = 0.4
_LINE_BONUS = 0.4
_PAIR_BONUS = 0.4
_QUOTE_BONUS = 0.7
_EVIDENCE_BONUS = 0.1

_SATURATION = 1.2
_LENGTH_EFFECT = 0.75
_USUAL_LENGTH = 1500
_PAIR_DISTANCE = 12  # Characters: room for a word's ending and a filler.
_KEY_PHRASE_WORDS = 3


class Word(msgspec.Struct):
    """A term of the query, as the index knows it."""

    expression: str
    needle: str
    weight: float
    ids: set[int]
    known_until: float
    """Texts with a higher id may have the word although they are not in `ids`."""

    @property
    def is_common(self) -> bool:
        return self.known_until < math.inf


class Scorer:
    def __init__(self, query: Query, found: dict[str, Word], scored: list[Word]) -> None:
        self._query, self._found, self._scored = query, found, scored
        self._runs = [run for run in query.passages(set(found)) if len(run) > 1]
        self._quotes = {self._quote(run): self._weight(run) for run in self._runs}
        pairs = {
            (a.text, b.text) for run in self._runs for a, b in pairwise(run) if a.end <= b.start
        }
        self._pairs = [(found[a], found[b]) for a, b in sorted(pairs)]

    def key_phrase(self) -> str:
        """Return the most telling few words that the query has in a row, if any."""
        windows = (
            window
            for run in self._runs
            for length in range(2, _KEY_PHRASE_WORDS + 1)
            for start in range(len(run) - length + 1)
            if len(self._quote(window := run[start : start + length]).split()) <= _KEY_PHRASE_WORDS
        )
        best = max(windows, key=self._weight, default=None)
        return self._query.text[best[0].start : best[-1].end] if best else ""

    def score(self, id: int, gist: str, body: str) -> float:
        gist, body = gist.lower(), body.lower()
        topic = gist.partition("\n")[0]
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(body) / _USUAL_LENGTH)
        present = [
            word
            for word in self._scored
            if id in word.ids or (id > word.known_until and word.needle in body)
        ]
        score = 0.0
        for word in present:
            count = body.count(word.needle) or 0.5  # It is there in another form.
            central = (word.needle in gist) + (word.needle in topic)
            frequent = count * (1 + _SATURATION) / (count + damping)
            score += word.weight * (frequent + CENTRAL_BONUS * central)
        if len(self._scored) > 1:
            score += self._closeness(body, present)
        share = len(present) / len(self._scored)
        evidence = len(EVIDENCE) - id // TIER
        return score * (1 + share) / 2 * (1 + _EVIDENCE_BONUS * evidence)

    def _closeness(self, body: str, present: list[Word]) -> float:
        needles = {word.needle for word in present}
        paired = sum(
            a.weight + b.weight
            for a, b in self._pairs
            if a.needle in needles and b.needle in needles and _follows(body, a.needle, b.needle)
        )
        quoted = sum(weight for quote, weight in self._quotes.items() if quote in body)
        return (
            _LINE_BONUS * _best_line(body, present) + _PAIR_BONUS * paired + _QUOTE_BONUS * quoted
        )

    def _quote(self, run: list[Term]) -> str:
        return indexed(self._query.text[run[0].start : run[-1].end])

    def _weight(self, run: list[Term]) -> float:
        return sum(self._found[text].weight for text in dict.fromkeys(term.text for term in run))


def _follows(body: str, first: str, second: str) -> bool:
    reach = _PAIR_DISTANCE + len(second)
    return any(second in rest[:reach] for rest in body.split(first)[1:])


def _best_line(body: str, words: list[Word]) -> float:
    """Return the most weight that the words of one line have together."""
    lines: dict[int, float] = defaultdict(float)
    for word in words:
        at = body.find(word.needle)
        while at >= 0:
            end = body.find("\n", at)
            lines[end] += word.weight
            at = body.find(word.needle, end) if end >= 0 else -1
    return max(lines.values(), default=0)
