"""Rank texts for a query, at a cost that does not grow with how common its words are.

FTS5's own ranking scores every row that has any of the words. Here each word instead casts a
bounded number of votes, and only the texts with the most are read and scored.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable

import aiosqlite
import msgspec

from asyncingest.search import schema
from asyncingest.search.filters import Filters
from asyncingest.search.schema import EACH, as_json, rows, value
from asyncingest.search.words import Query, Term, phrase

_VOTES = 24_000
_POOL = 100
_SCORED_TERMS = 12
_PASSAGES = 3

_SATURATION = 1.2
_LENGTH_EFFECT = 0.75
_USUAL_LENGTH = 1500
_GIST_BONUS = 0.4
_LINE_BONUS = 0.6
_PASSAGE_BONUS = 0.7
_EVIDENCE_BONUS = 0.1


class Clause(msgspec.Struct):
    """An FTS5 expression, and the texts that match it."""

    expression: str
    weight: float
    ids: set[int]
    known_until: float = math.inf
    """Texts with a higher id were not looked at."""
    needle: str = ""


class Ranking:
    def __init__(self, db: aiosqlite.Connection, query: Query) -> None:
        self._db = db
        self._query = query
        self._matching = "SELECT rowid FROM words WHERE words MATCH ?"
        self._total = 0
        self._words: list[Clause] = []
        self._passages: list[Clause] = []

    @property
    def expression(self) -> str:
        """Matches the words that were scored."""
        return " OR ".join(word.expression for word in self._words)

    async def best(self, filters: Filters, limit: int) -> list[tuple[float, int]]:
        """Return the score and id of the best texts, best first: *limit* and some to spare."""
        await self._narrow(filters)
        await self._find_clauses(limit + _POOL)
        ids = await self._elect(limit + _POOL)
        texts = await rows(
            self._db, f"SELECT id, gist, body FROM texts WHERE id IN {EACH}", as_json(ids)
        )
        scored = [(self._score(id, gist.lower(), body.lower()), id) for id, gist, body in texts]
        return sorted(scored, reverse=True)

    async def _narrow(self, filters: Filters) -> None:
        condition, parameters = filters.condition()
        if parameters:
            await self._db.execute("CREATE TEMP TABLE allowed (id INTEGER PRIMARY KEY)")
            fill = f"INSERT OR IGNORE INTO allowed SELECT text_id FROM episodes WHERE {condition}"
            await self._db.execute(fill, parameters)
            self._matching += " AND +rowid IN allowed"  # The plus keeps FTS5 to one pass.
        self._total = await value(
            self._db, f"SELECT count(*) FROM {'allowed' if parameters else 'texts'}"
        )

    async def _find_clauses(self, at_least: int) -> None:
        terms = self._query.distinct
        votes = max(at_least, _VOTES // max(1, len(terms)))
        found = {term.text: word for term in terms if (word := await self._word(term, votes))}
        self._words = heapq.nlargest(_SCORED_TERMS, found.values(), lambda word: word.weight)
        passages = {}
        for run in self._query.passages(set(found)):
            if len(run := run[:_SCORED_TERMS]) > 1:
                text = self._query.text[run[0].start : run[-1].end]
                passages[phrase(text)] = sum(found[word].weight for word in {t.text for t in run})
        for expression in heapq.nlargest(_PASSAGES, passages, passages.__getitem__):
            self._passages.append(await self._clause(expression, passages[expression]))

    async def _word(self, term: Term, votes: int) -> Clause | None:
        for expression in term.expressions():
            word = await self._clause(expression, 0, votes)
            if count := len(word.ids):
                if count == votes:
                    counting = f"SELECT count(*) FROM ({self._matching} LIMIT ?)"
                    count = await value(self._db, counting, expression, 3 * votes)
                word.weight = math.log(1 + (self._total - count + 0.5) / (count + 0.5))
                word.needle = term.needle
                return word
        return None

    async def _clause(self, expression: str, weight: float, votes: int = 10 * _POOL) -> Clause:
        listing = f"SELECT json_group_array(rowid) FROM ({self._matching} LIMIT ?)"
        ids = msgspec.json.decode(await value(self._db, listing, expression, votes))
        return Clause(expression, weight, set(ids), ids[-1] if len(ids) == votes else math.inf)

    async def _elect(self, size: int) -> list[int]:
        votes: dict[int, float] = defaultdict(float)

        def cast(ids: Iterable[int], weight: float) -> None:
            for id in ids:
                votes[id] += weight

        for clause in self._words + self._passages:
            cast(clause.ids, clause.weight)
        if len(votes) > size:
            # A text with every word must not lose for being past where the common ones stopped.
            if len(self._words) > 1 and any(w.known_until < math.inf for w in self._words):
                complete = (await self._clause(_all_of(self._words), 0)).ids
                for word in self._words:
                    cast(complete - word.ids, word.weight)
            rarest = self._words[:2]
            about = await self._clause(f"gist: ({_all_of(rarest)})", 0)
            cast(about.ids, _GIST_BONUS * sum(word.weight for word in rarest))
        return heapq.nlargest(size, sorted(votes), votes.__getitem__)  # Ties go to the lower id.

    def _score(self, id: int, gist: str, body: str) -> float:
        """BM25, with more for words that are central or close together, and for evidence."""
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(body) / _USUAL_LENGTH)
        topic = gist.partition("\n")[0]
        present, score = [], 0.0
        for word in self._words:
            if id in word.ids or (id > word.known_until and word.needle in body):
                present.append(word)
                count = body.count(word.needle) or 0.5  # Only in another form.
                score += word.weight * count * (1 + _SATURATION) / (count + damping)
                central = (word.needle in gist) + (word.needle in topic)
                score += word.weight * _GIST_BONUS * central
        if len(self._words) > 1:
            score += _LINE_BONUS * _best_line(body, present)
        score += _PASSAGE_BONUS * sum(p.weight for p in self._passages if id in p.ids)
        evidence = len(schema.EVIDENCE) - id // schema.TIER
        share = len(present) / len(self._words)
        return score * (1 + share) / 2 * (1 + _EVIDENCE_BONUS * evidence)


def _all_of(words: list[Clause]) -> str:
    return " AND ".join(word.expression for word in words)


def _best_line(body: str, words: list[Clause]) -> float:
    """Return the most weight that the words of one line have together."""
    lines: dict[int, float] = defaultdict(float)
    for word in words:
        at = body.find(word.needle)
        while at >= 0:
            end = body.find("\n", at)
            lines[end] += word.weight
            at = body.find(word.needle, end) if end >= 0 else -1
    return max(lines.values(), default=0)
