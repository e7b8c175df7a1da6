"""Find the words of an episode that carry its subject, and rank them."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from operator import itemgetter

import numpy as np

from asyncingest.knowledge import chinese, counting
from asyncingest.knowledge.counting import Counts
from asyncingest.knowledge.phrases import Finder, finder
from asyncingest.knowledge.scan import Scan
from asyncingest.knowledge.separators import spaces_for_all_but
from asyncingest.knowledge.stopwords import stopwords
from asyncingest.privacy.placeholders import PLACEHOLDERS

MOST_TERMS = 8

Weighed = Iterable[tuple[int, bytes]]
"""Words after their weights, heaviest first."""

_LONGEST = 120
_VERB_ENDINGS = ("ed", "ing", "ly")
_WEIGHT, _TEXT = itemgetter(0), itemgetter(1)
_MOST_TIMES = 30
# Weights by how often a word occurs. One that the reply never takes up is often a typo.
_ELSEWHERE = np.array([round(100 * times**0.6) for times in range(_MOST_TIMES + 1)])
_IN_REQUEST = np.concatenate([[165, 165], _ELSEWHERE[2:] * 2])

# These marks stay, so that a path or an identifier is one word.
_WORDS = spaces_for_all_but(b"._-/").lower()
_STOP = frozenset(
    word.encode()
    for word in (*stopwords(), *(one.strip("<>").lower() for one in PLACEHOLDERS), "-", "--", ".")
) | {b"%d" % number for number in range(21)}
_STOP_HASHES = counting.hashes_of(_STOP)
# Explicit ranges, as what \w matches differs between versions of Python.
_LETTERS = "\xc0-\xd6\xd8-\xf6\xf8-\u024f\u0370-\u1fff\u30a1-\u30fc\uac00-\ud7a3"
# Wide ranges are slow to compile, so these patterns wait until a text needs them.
_LETTER = f"[{_LETTERS}]"
_WORD = f"[a-z0-9_{_LETTERS}]+(?:[.-][a-z0-9_{_LETTERS}]+)*"
_HAN_RUN = "[\u4e00-\u9fff]+"
_PARTICLES = "[^\u4e00-\u9fff]+|[的了是在和与把被就都也不有我你这個个一中到]"
# Not a number, a hash, a colour or a random id.
_TERM = re.compile(
    rb"(?![\da-f-]*\d[\da-f-]*$|(?:\D*\d+[a-z]){2})[._]?[a-z\x80-\xff][\w.\x80-\xff-]{1,38}[^.-]"
)


def words_of(scan: Scan) -> bytes:
    """Return an episode's words in lower case, between spaces."""
    if scan.rare and re.search(_LETTER, scan.rare):
        return " ".join(re.findall(_WORD, scan.text.lower())).encode()
    return scan.data.translate(_WORDS)


def count(texts: Sequence[bytes]) -> Counts:
    """Count the words of each text, but for common English ones."""
    return counting.count(texts, _STOP_HASHES)


def chinese_phrases(text: str) -> bytes:
    """Split the Chinese in *text* at its commonest characters: rough, but enough to compare by."""
    return re.sub(_PARTICLES, " ", text).encode()


def rank(counts: Counts, goals: Sequence[str]) -> list[Weighed]:
    """Weigh each text's likely terms. Repetition, length and a place in the request each count."""
    words = counts.words
    requested = counting.split([goal.encode().translate(_WORDS) for goal in goals])[1]
    asked = counting.find(requested.keys, words.keys)
    asked, repeated = asked[asked >= 0], counting.commonest(counts, MOST_TERMS)
    chosen = np.concatenate([asked, repeated])
    texts, starts, ends = words.texts[chosen], words.starts[chosen], words.ends[chosen]
    lengths, times = ends - starts, np.minimum(counts.times, _MOST_TIMES)
    weights = np.concatenate([_IN_REQUEST[times[asked]], _ELSEWHERE[times[repeated]]])
    weights *= np.minimum(lengths + 4, 16)  # Longer words are rarer, and the longest identifiers.
    order = ((texts << 32) - weights).argsort(kind="stable")
    order = order[(lengths[order] > 2) & (lengths[order] < _LONGEST)]
    order = order[np.sort(np.unique(chosen[order], return_index=True)[1])]  # Each word once.
    # Most of these words are never asked for, so none is cut out before it is.
    weights, starts, ends = (column[order].tolist() for column in (weights, starts, ends))
    cut = counts.data.__getitem__
    return [
        zip(weights[a:b], map(cut, map(slice, starts[a:b], ends[a:b])), strict=False)
        for a, b in pairwise(texts[order].searchsorted(np.arange(len(goals) + 1)).tolist())
    ]


@cache
def _chinese_words() -> tuple[Finder, int]:
    terms = chinese.TERMS.split()
    words = dict.fromkeys(word.encode() for word in terms + chinese.FILLER.split())
    return finder(words), len(set(terms))


def with_chinese(weighed: Weighed, text: str, goal: str, outcome: str) -> Weighed:
    """Add the Chinese terms of the *goal* and *outcome*: known ones, and what filler leaves."""
    find, known = _chinese_words()
    weights: dict[str, int] = {}
    for passage, by_count in ((goal, _IN_REQUEST), (outcome, _ELSEWHERE)):
        runs = " ".join(re.findall(_HAN_RUN, passage)).encode()
        pieces: list[bytes] = []
        position = 0
        for index, start, end in find(runs):
            pieces += runs[position:start], runs[start:end] if index < known else b""
            position = end
        for term in b" ".join([*pieces, runs[position:]]).decode().split():
            if 1 < len(term) < 7 and term not in weights:
                by_length = min(len(term), 4) + (13 if term in chinese.TERMS else 8)
                weights[term] = int(by_count[min(text.count(term), _MOST_TIMES)]) * by_length
    listed = " ".join(weights)  # A term that occurs twice here is part of a longer one.
    added = [(weight, term.encode()) for term, weight in weights.items() if listed.count(term) == 1]
    return sorted([*weighed, *added], key=_WEIGHT, reverse=True)


def best(weighed: Weighed) -> list[str]:
    """Return the heaviest terms, without both a word and its plural, and nouns first."""
    terms: dict[str, str] = {}
    verbs = []
    for term, singular, is_verb in filter(None, map(_as_term, map(_TEXT, weighed))):
        if is_verb and len(terms) < 3:
            verbs.append(term)
        elif singular not in terms:
            terms[singular] = term
            if len(terms) == MOST_TERMS:
                break
    chosen = list(terms.values())
    if verbs:
        chosen[3:3] = verbs
        chosen = list(dict.fromkeys(chosen))[:MOST_TERMS]
    return chosen


@lru_cache(maxsize=8192)
def _as_term(word: bytes) -> tuple[str, str, bool] | None:
    """Return the term in *word*, its singular and whether it looks like a verb, if it has one."""
    if not word.isalpha():
        word = word.rpartition(b"/")[2]  # A path's folders recur whatever the subject is.
        if word in _STOP or not _TERM.fullmatch(word):
            return None
    term = word.decode()
    return (term, term.rstrip("s"), term.endswith(_VERB_ENDINGS)) if 2 < len(word) <= 40 else None
