"""Find duplicates and clusters among episodes. Each is compared with a few earlier ones only."""

from array import array
from collections.abc import Iterable, Sequence

from asyncingest.knowledge.records import Comparison, Traits
from asyncingest.knowledge.sketch import BANDS, overlap

MAX_CLUSTER = 8

_NEAR = 0.8
_SHARED_TERMS = 3
_LEADING_TERMS = 4


def compare(traits: Sequence[Traits]) -> Comparison:
    """Relate episodes, given oldest first. What is said of one depends on no later one."""
    earliest = _earliest([one.fingerprint for one in traits])
    duplicate_of = [-1 if first == at else first for at, first in enumerate(earliest)]
    near_duplicate_of = _near_duplicates(traits, duplicate_of)
    return Comparison(
        duplicate_of,
        near_duplicate_of,
        _clusters(traits, map(max, duplicate_of, near_duplicate_of)),
        _repeats(one.code_fragments for one in traits),
        _repeats(one.error_fragments for one in traits),
    )


def _earliest(keys: Sequence[object]) -> "array[int]":
    """Return, for each key, the position where it first occurs."""
    seen: dict[object, int] = {}
    return array("i", map(seen.setdefault, keys, range(len(keys))))


def _near_duplicates(traits: Sequence[Traits], duplicate_of: list[int]) -> list[int]:
    positions = [at for at, one in enumerate(traits) if one.sketch and duplicate_of[at] < 0]
    sketches = [traits[at].sketch for at in positions]
    keys = memoryview(b"".join([one[: 4 * BANDS] for one in sketches])).cast("I")
    bands = [_earliest(keys[band::BANDS]) for band in range(BANDS)]
    near = [-1] * len(traits)
    for index, sharers in enumerate(zip(*bands, strict=True)):
        if min(sharers) == index:
            continue
        for other in sorted(set(sharers)):
            if other < index and overlap(sketches[index], sketches[other]) >= _NEAR:
                near[positions[index]] = positions[other]
                break
    return near


def _clusters(traits: Sequence[Traits], originals: Iterable[int]) -> list[int]:
    """Put each episode with the one that it repeats, or with one that shares its terms.

    Terms are compared with a cluster's first member, so that its subject cannot drift.
    """
    cluster: list[int] = []
    sizes = bytearray(len(traits))
    latest: dict[str, int] = {}  # The last cluster that each term led.
    successor: dict[int, int] = {}  # Where the repeats of an episode go once its cluster is full.
    for at, (one, original) in enumerate(zip(traits, originals, strict=True)):
        home = successor.get(original, cluster[original]) if original >= 0 else at
        if home == at or sizes[home] == MAX_CLUSTER:
            listed = one.terms.split()
            home, most, terms, leading = at, _SHARED_TERMS - 1, set(listed), listed[:_LEADING_TERMS]
            for other in map(latest.get, leading):
                if other is not None and other != home and sizes[other] < MAX_CLUSTER:
                    shared = len(terms.intersection(traits[other].terms.split()))
                    if shared > most:
                        home, most = other, shared
            if original >= 0:
                successor[original] = home
            if home == at:
                latest.update(dict.fromkeys(leading, at))
        cluster.append(home)
        sizes[home] += 1
    return cluster


def _repeats(fragments: Iterable[bytes]) -> int:
    hashes = memoryview(b"".join(filter(None, fragments))).cast("Q")
    return len(hashes) - len(set(hashes))
