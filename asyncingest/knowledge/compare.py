"""Find duplicates and clusters among episodes."""

from collections.abc import Sequence

from asyncingest.knowledge.records import Comparison, Traits


def compare(traits: Sequence[Traits]) -> Comparison:
    """Relate episodes, given oldest first."""
    first: dict[str, int] = {}
    originals = [first.setdefault(one.fingerprint, at) for at, one in enumerate(traits)]
    duplicate_of = [-1 if original == at else original for at, original in enumerate(originals)]
    return Comparison(duplicate_of, [-1] * len(traits), list(range(len(traits))), 0, 0)
