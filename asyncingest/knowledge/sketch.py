"""A small summary of a set of words, from which the overlap of two sets can be estimated.

It holds `BANDS` keys of four bytes, and then one byte of each of the words' smallest hashes. A key
stands for a few words that the hash picks, so similar sets very likely share a key and others
hardly ever.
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
    keys = []
    for start in _BAND_STARTS:
        first = bisect(hashes, start)
        keys.append(sum(hashes[first : first + _WORDS_PER_BAND]) & 0xFFFFFFFF)
    sample = hashes[:_SAMPLE]
    return pack(f"<{BANDS}I", *keys) + pack(f"<{len(sample)}I", *sample)[::4]


def overlap(one: bytes, other: bytes) -> float:
    """Estimate what share of the larger set of words the smaller has too."""
    larger, smaller = (one, other) if len(one) >= len(other) else (other, one)
    larger, smaller = larger[4 * BANDS :], smaller[4 * BANDS :]
    # Some of the bytes that seem to be shared are equal by chance.
    missing = len(larger.translate(None, smaller)) / (1 - len(smaller) / 256)
    return 1 - missing / len(larger)
