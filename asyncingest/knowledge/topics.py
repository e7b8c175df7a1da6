"""Find the words of an episode that carry its subject, and rank them."""

import re
from collections import Counter
from functools import cache, lru_cache
from itertools import filterfalse
from operator import itemgetter

from asyncingest.knowledge import chinese
from asyncingest.knowledge.phrases import Finder, finder
from asyncingest.knowledge.scan import Scan
from asyncingest.knowledge.separators import spaces_for_all_but
from asyncingest.knowledge.stopwords import stopwords
from asyncingest.privacy.placeholders import PLACEHOLDERS

MOST_TERMS = 8

_LONGEST = 120
_VERB_ENDINGS = ("ed", "ing", "ly")
_WEIGHT, _TEXT = itemgetter(0), itemgetter(1)
# Weights by how often a word occurs. One that the reply never takes up is often a typo.
_ELSEWHERE = [round(100 * times**0.6) for times in range(31)]
_IN_REQUEST = [weight * 2 if times > 1 else 165 for times, weight in enumerate(_ELSEWHERE)]
# Longer words are rarer, and the longest are identifiers.
_BY_LENGTH = [min(length + 4, 16) for length in range(_LONGEST)]

# These marks stay, so that a path or an identifier is one word.
_WORDS = spaces_for_all_but(b"._-/").lower()
_FULL_STOP = re.compile(rb"\. ")
_STOP = frozenset(
    word.encode()
    for word in (*stopwords(), *(one.strip("<>").lower() for one in PLACEHOLDERS), "-", "--", ".")
) | {b"%d" % number for number in range(21)}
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


def _ascii_words(data: bytes) -> list[bytes]:
    return _FULL_STOP.sub(b" ", data.translate(_WORDS)).split()


def words_of(scan: Scan) -> tuple[Counter[bytes], float]:
    """Count an episode's words, but for common ones.

    :return: the counts, and what share of all its words were common English ones
    """
    if scan.rare and re.search(_LETTER, scan.rare):
        words = " ".join(re.findall(_WORD, scan.text.lower())).encode().split()
    else:
        words = _ascii_words(scan.data)
    kept = list(filterfalse(_STOP.__contains__, words))
    return Counter(kept), 1 - len(kept) / len(words) if words else 0


def chinese_phrases(text: str) -> list[bytes]:
    """Split the Chinese in *text* at its commonest characters: rough, but enough to compare by."""
    return re.sub(_PARTICLES, " ", text).encode().split()


def rank(counts: Counter[bytes], goal: str) -> list[tuple[int, bytes]]:
    """Weigh the likely terms. Repetition, length and a place in the request each count."""
    asked = _ascii_words(goal.encode() + b" ")
    count = counts.get
    weighed = [
        (_IN_REQUEST[times if times < 30 else 30] * _BY_LENGTH[len(word)], word)
        for word in asked
        if (times := count(word)) and len(word) < _LONGEST
    ]
    for word in sorted(counts, key=counts.__getitem__, reverse=True)[:MOST_TERMS]:
        if len(word) < _LONGEST:
            times = counts[word]
            weighed.append((_ELSEWHERE[times if times < 30 else 30] * _BY_LENGTH[len(word)], word))
    return weighed


@cache
def _chinese_words() -> tuple[Finder, int]:
    terms = chinese.TERMS.split()
    words = dict.fromkeys(word.encode() for word in terms + chinese.FILLER.split())
    return finder(words), len(set(terms))


def rank_chinese(text: str, goal: str, outcome: str) -> list[tuple[int, bytes]]:
    """Weigh the Chinese terms of the *goal* and *outcome*: known ones, and what filler leaves."""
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
                weights[term] = by_count[min(text.count(term), 30)] * by_length
    listed = " ".join(weights)  # A term that occurs twice here is part of a longer one.
    return [(weight, term.encode()) for term, weight in weights.items() if listed.count(term) == 1]


def best(weighed: list[tuple[int, bytes]]) -> list[str]:
    """Return the heaviest terms, without both a word and its plural, and nouns first."""
    weighed.sort(key=_WEIGHT, reverse=True)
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
