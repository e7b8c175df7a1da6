"""Count the words of many texts at once, as arrays: an object for each word costs far more."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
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

    keys: Integers
    """The number of the word's text, and in the last `HASH_BITS` the word's hash."""
    starts: Integers
    ends: Integers

    @property
    def texts(self) -> Integers:
        return self.keys >> HASH_BITS

    @property
    def hashes(self) -> Integers:
        return self.keys & np.int64(_LOW_BITS)


class Counts(NamedTuple):
    data: bytes
    """The texts, joined."""
    words: Words
    """Each word's first place in its text, in the order of their keys."""
    times: Integers
    bounds: Integers
    """Where each text's words start, and where the last text's end."""
    ignored_shares: list[float]
    """For each text, the share of its words that were ignored."""


def split(texts: Sequence[bytes]) -> tuple[bytes, Words, Integers]:
    """Find the words between spaces. A full stop that ends one is left out.

    :return: the texts joined, their words in order, and how many each text has
    """
    data = b" ".join([b"", *texts, b" " * 8])
    octets = np.frombuffer(data, np.uint8)
    in_word = octets != _SPACE
    in_word[:-1] &= in_word[1:] | (octets[:-1] != _FULL_STOP)
    (edges,) = (in_word[1:] != in_word[:-1]).nonzero()
    starts, ends = edges[::2] + 1, edges[1::2] + 1
    bounds = starts.searchsorted([0, *accumulate(len(text) + 1 for text in texts)])
    totals = bounds[1:] - bounds[:-1]
    keys = lowest_keys(len(texts)).repeat(totals) | _hashes(data, starts, ends)
    return data, Words(keys, starts, ends), totals


def hashes_of(words: Iterable[bytes]) -> Integers:
    """Return the sorted hashes of *words*, each whole even if it ends in a full stop."""
    return np.sort(split([b". ".join([*words, b""])])[1].hashes)


def count(texts: Sequence[bytes], ignored: Integers) -> Counts:
    """Count the words of each text, but for those that *ignored* is the `hashes_of`."""
    data, words, totals = split(texts)
    # By hash and then by place, so that a text's repeats of a word come together, earliest first.
    order = np.sort(words.hashes << HASH_BITS | np.arange(len(words.keys))) & _LOW_BITS
    keys = np.concatenate([[-1], words.keys[order], [-1]])
    (edges,) = (keys[1:] != keys[:-1]).nonzero()
    keys, first, times = keys[edges[1:]], order[edges[:-1]], edges[1:] - edges[:-1]
    (kept,) = (find(keys & _LOW_BITS, ignored) < 0).nonzero()
    kept = kept[keys[kept].argsort()]
    first, times = first[kept], times[kept]
    distinct = Words(keys[kept], words.starts[first], words.ends[first])
    shares = (totals - np.bincount(distinct.texts, times, len(texts))) / np.maximum(totals, 1)
    bounds = distinct.keys.searchsorted(lowest_keys(len(texts) + 1))
    return Counts(data, distinct, times, bounds, shares.tolist())


def commonest(counts: Counts, most: int) -> Integers:
    """Return where the *most* frequent words of each text are. Among equals the earliest wins."""
    texts, times = counts.words.texts, np.minimum(counts.times, 2**15)
    order = ((texts << 48) - (times << 32) + counts.words.starts).argsort()
    return order[np.arange(len(order)) - counts.bounds[texts] < most]


def find(values: Integers, ordered: Integers) -> Integers:
    """Return where each of *values* is in *ordered*, or -1."""
    places = ordered.searchsorted(values)
    return np.where(np.concatenate([ordered, [-1]])[places] == values, places, -1)


def lowest_keys(texts: int) -> Integers:
    return np.arange(texts, dtype=np.int64) << HASH_BITS


def _hashes(data: bytes, starts: Integers, ends: Integers) -> Integers:
    """Hash each word's length and its first, middle and last eight bytes."""
    eights = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    lengths = ends - starts
    hashes = _mixed(eights[starts] & _FIRST_BYTES.take(lengths, mode="clip"))
    (long,) = (lengths > 8).nonzero()
    first, last = starts[long], ends[long] - 8
    middle = eights[(first + last) >> 1] + lengths[long].view(np.uint64)
    hashes[long] ^= _mixed(_mixed(middle) ^ eights[last])
    return (hashes * _MIXER >> 64 - HASH_BITS).view(np.int64)


def _mixed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    values = values * _MIXER
    return values ^ values >> np.uint64(32)
