"""Make the sketches that `sketch` describes, for many texts at once."""

from itertools import pairwise

import numpy as np

from asyncingest.knowledge.counting import HASH_BITS, Counts, lowest_keys
from asyncingest.knowledge.sketch import BANDS

_WORDS_PER_BAND = 4
_BAND_STARTS = np.arange(BANDS) * 2**HASH_BITS // (BANDS + 1)
_SAMPLE = 32
_FEWEST_WORDS = 8


def sketches(counts: Counts) -> list[bytes]:
    """Summarise each text's distinct words. Too few to judge by give an empty sketch."""
    hashes, ends = counts.words.hashes, counts.bounds[1:, None]
    firsts = counts.words.keys.searchsorted(lowest_keys(len(ends))[:, None] | _BAND_STARTS)
    sums = np.concatenate([[0], hashes.cumsum()])
    bands = (sums[np.minimum(firsts + _WORDS_PER_BAND, ends)] - sums[firsts]).astype("<u4")
    sample = hashes.astype(np.uint8).tobytes()
    return [
        keys.tobytes() + sample[start:end][:_SAMPLE] if end - start >= _FEWEST_WORDS else b""
        for keys, (start, end) in zip(bands, pairwise(counts.bounds.tolist()), strict=True)
    ]
