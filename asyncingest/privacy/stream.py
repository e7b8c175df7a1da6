"""Redact text of any length in bounded memory, without cutting through a secret."""

from collections.abc import Iterable, Iterator

from asyncingest.privacy.gate import Gate, Tally

CHUNK = 1 << 20
LOOKAHEAD = 1 << 16


def redact_stream(gate: Gate, blocks: Iterable[str], tally: Tally) -> Iterator[str]:
    """Yield the redacted text in pieces. The *blocks* may end anywhere.

    A piece ends at a line break, or failing that a space, and only where redacting both sides apart
    gives the same text as redacting them together. So a key or a table that spans the cut is held
    back whole.
    """
    held: list[str] = []
    size, wanted = 0, CHUNK
    for block in blocks:
        held.append(block)
        size += len(block)
        if size < wanted:
            continue
        text = "".join(held)
        cut = text.rfind("\n", 0, -LOOKAHEAD) + 1 or text.rfind(" ", 0, -LOOKAHEAD) + 1
        counted = Tally()
        piece = gate.redact(text[:cut], counted)
        if cut and piece + gate.redact(text[cut:]) == gate.redact(text):
            tally.redactions.update(counted.redactions)
            yield piece
            held, size, wanted = [text[cut:]], size - cut, CHUNK
        else:
            wanted = size * 2
    yield gate.redact("".join(held), tally)
