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

from asyncingest.search.filters import Filters
from asyncingest.search.schema import EACH, as_json, rows, value
from asyncingest.search.scoring import CENTRAL_BONUS, Scorer, Word
from asyncingest.search.words import Query, Term, phrase

_VOTES = 20_000  # In all, for the words of a query.
_FEW_VOTES = 500  # For a query that may have to pass over many rows to find each.
_POOL = 100
_SCORED_WORDS = 12
_NARROW_FILTER = 5000

_MATCHING = "SELECT rowid FROM words WHERE words MATCH ?"


class Ranking:
    def __init__(self, db: aiosqlite.Connection, query: Query, filters: Filters) -> None:
        self._db = db
        self._query = query
        self._filters = filters
        self._narrowing = ""
        self._parameters: list[object] = []
        self._words: list[Word] = []
        """Rarest first."""

    @property
    def expression(self) -> str:
        """Matches the words that were scored."""
        return " OR ".join(word.expression for word in self._words)

    async def best(self, limit: int) -> list[tuple[float, int]]:
        """Return the score and id of the best texts, best first: *limit* and some to spare."""
        terms, size = self._query.distinct, limit + _POOL
        votes = max(size, _VOTES // max(1, len(terms)))
        total = await value(self._db, "SELECT texts FROM state")
        found = {t.text: word for t in terms if (word := await self._word(t, votes, total))}
        self._words = heapq.nlargest(_SCORED_WORDS, found.values(), lambda word: word.weight)
        scorer = Scorer(self._query, found, self._words)
        await self._narrow()
        ids = as_json(await self._elect(size, scorer.key_phrase()))
        texts = await rows(self._db, f"SELECT id, gist, body FROM texts WHERE id IN {EACH}", ids)
        return sorted(((scorer.score(*text), text[0]) for text in texts), reverse=True)

    async def _word(self, term: Term, votes: int, total: int) -> Word | None:
        for expression in term.expressions():
            if ids := await self._ids(_MATCHING, [expression], votes):
                count, known_until = len(ids), math.inf
                if count == votes:
                    counting = f"SELECT count(*) FROM ({_MATCHING} LIMIT ?)"
                    count = await value(self._db, counting, expression, 3 * votes)
                    known_until = ids[-1]
                weight = math.log(1 + (total - count + 0.5) / (count + 0.5))
                return Word(expression, term.needle, weight, set(ids), known_until)
        return None

    async def _narrow(self) -> None:
        """Choose how to filter: by a list of the few texts that pass, or by asking row by row."""
        condition, parameters = self._filters.condition()
        if not parameters:
            return
        passing = f"SELECT text_id AS rowid FROM episodes WHERE {condition}"
        ids = await self._ids(passing, parameters, _NARROW_FILTER)
        if len(ids) < _NARROW_FILTER:
            # The plus keeps FTS5 to one pass.
            self._narrowing, self._parameters = f"AND +rowid IN {EACH}", [as_json(ids)]
        else:
            row = "SELECT 1 FROM episodes INDEXED BY by_text WHERE text_id = words.rowid"
            self._narrowing, self._parameters = f"AND EXISTS ({row} AND {condition})", parameters

    async def _elect(self, size: int, key_phrase: str) -> list[int]:
        votes: dict[int, float] = defaultdict(float)
        voted: list[set[int]] = []
        enough = max(size, _FEW_VOTES)

        def cast(ids: Iterable[int], weight: float) -> None:
            for id in ids:
                votes[id] += weight

        for word in self._words:
            ids = word.ids
            if self._narrowing and not word.is_common:
                ids = await self._passing(word.expression, len(ids))
            elif self._narrowing:
                ids = await self._passing(word.expression, enough) if len(votes) < size else set()
            cast(ids, word.weight)
            voted.append(ids)
        if len(votes) < size:
            return list(votes)
        # A text with every word must not lose for being past where the common ones stopped.
        if len(self._words) > 1 and any(word.is_common for word in self._words):
            complete = await self._passing(_all_of(self._words[:6]), enough)
            for word, ids in zip(self._words[:6], voted, strict=False):
                cast(complete - ids, word.weight)
        rarest = self._words[:2]
        weight = sum(word.weight for word in rarest)
        cast(await self._passing(f"gist: ({_all_of(rarest)})", enough), CENTRAL_BONUS * weight)
        if key_phrase:
            cast(await self._passing(phrase(key_phrase), enough), weight)
        return heapq.nlargest(size, sorted(votes), votes.__getitem__)  # Ties go to the lower id.

    async def _passing(self, expression: str, limit: int) -> set[int]:
        select = f"{_MATCHING} {self._narrowing}"
        return set(await self._ids(select, [expression, *self._parameters], limit))

    async def _ids(self, select: str, parameters: list[object], limit: int) -> list[int]:
        listing = f"SELECT json_group_array(rowid) FROM ({select} LIMIT ?)"
        ids: list[int] = msgspec.json.decode(await value(self._db, listing, *parameters, limit))
        return ids


def _all_of(words: list[Word]) -> str:
    return " AND ".join(word.expression for word in words)
