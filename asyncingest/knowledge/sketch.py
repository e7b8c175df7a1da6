"""A small summary of a set of words, from which the overlap of two sets can be estimated.

It holds `BANDS` keys and then the smallest hashes of the words, four bytes each. A key stands for
a few words that the hash picks, so similar sets very likely share a key and others hardly ever.
"""

from bisect import bisect
from collections.abc import Iterable
from struct import pack
from zlib import crc32

BANDS = 6

_WORDS_PER_BAND = 4
_BAND_STARTS = [band * 2**32 // (BANDS + 1) for band in range(BANDS)]
_SAMPLE = 32
_FEWEST_WORDS = 8


def sketch(words: Iterable[bytes]) -> bytes:
    """Summarise distinct *words*. Too few to judge by give an empty sketch."""
    hashes = sorted(map(crc32, words))
    if len(hashes) < _FEWEST_WORDS:
        return b""
    values = []
    for start in _BAND_STARTS:
        first = bisect(hashes, start)
        values.append(sum(hashes[first : first + _WORDS_PER_BAND]) & 0xFFFFFFFF)
    values += hashes[:_SAMPLE]
    return pack(f"<{len(values)}I", *values)


def overlap(one: bytes, other: bytes) -> float:
    """Estimate what share of the larger set of words the smaller has too."""
    ours, theirs = memoryview(one).cast("I")[BANDS:], memoryview(other).cast("I")[BANDS:]
    return len(set(ours).intersection(theirs)) / max(len(ours), len(theirs))
