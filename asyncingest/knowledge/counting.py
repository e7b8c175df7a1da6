"""Count the words of many texts at once, as arrays: an object for each word costs far more."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]

HASH_BITS = 31
_LOW_BITS = 2**HASH_BITS - 1
_SPACE, _FULL_STOP = b" ."
_FIRST_BYTES = np.array([256**count - 1 for count in range(9)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, as in Fibonacci hashing.


class Words(NamedTuple):
    """Words of some texts: each array has an entry for each word."""

    texts: Integers
    """The number of the text that it is in."""
    hashes: Integers
    starts: Integers
    ends: Integers

    @property
    def keys(self) -> Integers:
        """Equal for the same word in the same text."""
        return self.texts << HASH_BITS | self.hashes


class Counts(NamedTuple):
    data: bytes
    words: Words
    """Each word's first place in its text, in the order of their keys."""
    times: Integers
    bounds: Integers
    """Where each text's words start, and where the last text's end."""
    ignored_shares: list[float]
    """For each text, the share of its words that were ignored."""


def split(texts: Sequence[bytes]) -> tuple[bytes, Words]:
    """Join *texts*, and find the words between spaces. A full stop that ends one is left out."""
    data = b" ".join([b"", *texts, b" " * 8])
    octets = np.frombuffer(data, np.uint8)
    in_word = octets != _SPACE
    in_word[:-1] &= in_word[1:] | (octets[:-1] != _FULL_STOP)
    edges = np.flatnonzero(in_word[1:] != in_word[:-1])
    starts, ends = edges[::2] + 1, edges[1::2] + 1
    bounds = np.searchsorted(starts, np.cumsum([0, *[len(text) + 1 for text in texts]]))
    numbers = np.repeat(np.arange(len(texts)), np.diff(bounds))
    return data, Words(numbers, _hashes(data, starts, ends), starts, ends)


def count(texts: Sequence[bytes], ignored: Integers) -> Counts:
    """Count the words of each text, but for those whose hashes are in sorted *ignored*."""
    data, words = split(texts)
    # By hash and then by place, so that a text's repeats of a word come together, earliest first.
    order = np.sort(words.hashes << HASH_BITS | np.arange(len(words.hashes))) & _LOW_BITS
    keys = words.keys[order]
    heads = np.flatnonzero(np.diff(keys, prepend=-1) != 0)
    times = np.diff(heads, append=len(keys))
    kept = np.flatnonzero(find(keys[heads] & _LOW_BITS, ignored) < 0)
    kept = kept[np.argsort(keys[heads[kept]])]
    first, times = order[heads[kept]], times[kept]
    distinct = Words(*(column[first] for column in words))
    totals = np.bincount(words.texts, minlength=len(texts))
    ignored_shares = (totals - np.bincount(distinct.texts, times, len(texts))) / totals.clip(1)
    bounds = np.searchsorted(distinct.texts, np.arange(len(texts) + 1))
    return Counts(data, distinct, times, bounds, ignored_shares.tolist())


def commonest(counts: Counts, most: int) -> Integers:
    """Return where the *most* frequent words of each text are. Among equals the earliest wins."""
    words = counts.words
    order = np.argsort((words.texts << 48) - (np.minimum(counts.times, 2**15) << 32) + words.starts)
    return order[np.arange(len(order)) - counts.bounds[words.texts] < most]


def find(values: Integers, ordered: Integers) -> Integers:
    """Return where each of *values* is in *ordered*, or -1."""
    places = np.searchsorted(ordered, values)
    return np.where(np.append(ordered, -1)[places] == values, places, -1)


def _hashes(data: bytes, starts: Integers, ends: Integers) -> Integers:
    """Hash each word's length and its first, middle and last eight bytes."""
    eights = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    lengths = ends - starts
    hashes = _mixed(eights[starts] & _FIRST_BYTES.take(lengths, mode="clip"))
    long = np.flatnonzero(lengths > 8)
    first, last = starts[long], ends[long] - 8
    middle = eights[(first + last) >> 1] + lengths[long].view(np.uint64)
    hashes[long] ^= _mixed(_mixed(middle) ^ eights[last])
    return (hashes * _MIXER >> 64 - HASH_BITS).view(np.int64)


def _mixed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    values = values * _MIXER
    return values ^ values >> np.uint64(32)
