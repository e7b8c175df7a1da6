"""Find any of thousands of phrases in one pass."""

from collections.abc import Callable, Collection
from importlib.util import find_spec

Finder = Callable[[bytes], list[tuple[int, int, int]]]
"""Gives each match's phrase number, start and end. The leftmost wins, and then the longest."""


def finder(phrases: Collection[bytes]) -> Finder:
    """Use Aho-Corasick where it is installed: on the newest Python it would need a compiler."""
    return (aho_corasick_finder if find_spec("ahocorasick_rs") else re2_finder)(phrases)


def aho_corasick_finder(phrases: Collection[bytes]) -> Finder:
    from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

    # A DFA is faster only alone: beside the other stages its 12 MB never stay in the cache.
    automaton = BytesAhoCorasick(phrases, MatchKind.LeftmostLongest, Implementation.ContiguousNFA)
    return automaton.find_matches_as_indexes


def re2_finder(phrases: Collection[bytes]) -> Finder:
    import re2

    options = re2.Options()
    options.longest_match, options.log_errors, options.max_mem = True, False, 64 << 20
    options.encoding = re2.Options.Encoding.LATIN1
    pattern = re2.compile(b"|".join(map(re2.escape, sorted(phrases))), options)
    numbers = {phrase: number for number, phrase in enumerate(phrases)}
    return lambda data: [(numbers[m[0]], m.start(), m.end()) for m in pattern.finditer(data)]
