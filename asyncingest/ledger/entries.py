"""A source as a writer holds it in memory: everything but its text."""

import msgspec

from asyncingest.knowledge.records import Traits
from asyncingest.ledger.records import Source

Span = tuple[str, int, int]
"""A file's name, an offset and a length."""


class Card(msgspec.Struct, array_like=True, gc=False):
    """What stands for one candidate while its text stays on disk."""

    candidate_id: str
    episode_key: str
    episode: int
    created_at: str
    turns: bytes
    """A four-byte checksum of each turn, to tell whether one conversation continues another."""
    traits: Traits


def continues(cards: list[Card], earlier: list[Card]) -> bool:
    """Tell whether the conversation of *cards* starts with all of *earlier*."""
    if not earlier:
        return True
    if not cards or cards[-1].episode < earlier[-1].episode:
        return False
    turns = {card.episode: card.turns for card in cards}
    # An episode that --max-text left out cannot be compared.
    return all(turns.get(c.episode, c.turns).startswith(c.turns) for c in earlier)


def keeps_all(cards: list[Card], earlier: list[Card]) -> bool:
    """Tell whether no text of *earlier* is changed or left out in *cards*."""
    return continues(cards, earlier) and {c.episode for c in earlier} <= {c.episode for c in cards}


class Draft(msgspec.Struct, array_like=True, gc=False):
    """A source and its candidates, ready to be written."""

    source: Source
    rows: list[bytes]
    """Each candidate's `Body`, as JSON."""
    cards: list[Card]


class Holding(msgspec.Struct, array_like=True, gc=False):
    """A source's candidates, once they are known to pass the gate."""

    cards: list[Card]
    spans: list[Span]
    """Where each `Body` is, without its closing brace: further fields are written after it."""
