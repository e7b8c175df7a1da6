"""Decide whether one row of a session makes another redundant, in whatever order they come."""

from dataclasses import dataclass

from asyncingest.engine.places import is_archived
from asyncingest.ledger.entries import Card, continues
from asyncingest.ledger.records import Source


@dataclass(frozen=True, slots=True)
class Version:
    source: Source
    cards: list[Card]
    is_present: bool = True

    @property
    def is_live(self) -> bool:
        """It is still there, and not just in a backup."""
        return self.is_present and not all(map(is_archived, self.source.places))

    def outranks(self, other: "Version") -> bool:
        """Tell whether keeping *other* beside this would only double it."""
        if self.source.identity != other.source.identity:  # The session may have been moved.
            return self.is_live and not other.is_live and bool(other.cards) and self.holds(other)
        if self.source.edits_in_place:
            return bool(self.cards or not other.cards) and self._rank > other._rank
        # A log only grows, so two that disagree are different conversations.
        return self.holds(other) and (not other.holds(self) or self._rank > other._rank)

    def is_edit_of(self, other: "Version") -> bool:
        """Tell whether this is the file of the vanished *other*, moved and changed."""
        return (
            not other.is_present
            and self.source.identity == other.source.identity
            and self.source.updated_at >= other.source.updated_at
            and not set(self.turns).isdisjoint(other.turns)
        )

    def holds(self, other: "Version") -> bool:
        """Tell whether this conversation starts with all of *other*."""
        return continues(self.cards, other.cards)

    @property
    def turns(self) -> list[int]:
        return [turn for card in self.cards for turn in memoryview(card.turns).cast("I")]

    @property
    def _rank(self) -> tuple[str, bool, bool, int, str]:
        """The later last record wins. The rest only makes ties come out the same every time."""
        length = sum(len(card.turns) for card in self.cards)
        source = self.source
        return source.updated_at, self.is_present, self.is_live, length, source.source_key
