"""A small summary of a set of words, from which the overlap of two sets can be estimated.

It holds `BANDS` keys of four bytes, and then one byte of each of the words' smallest hashes. A key
stands for a few words that the hash picks, so similar sets very likely share a key and others
hardly ever.
"""

BANDS = 6


def overlap(one: bytes, other: bytes) -> float:
    """Estimate what share of the larger set of words the smaller has too."""
    larger, smaller = (one, other) if len(one) >= len(other) else (other, one)
    larger, smaller = larger[4 * BANDS :], smaller[4 * BANDS :]
    # Some of the bytes that seem to be shared are equal by chance.
    missing = len(larger.translate(None, smaller)) / (1 - len(smaller) / 256)
    return 1 - missing / len(larger)
