"""Pass a message of many megabytes through the gate without copying it whole.

One emoji makes Python store every character of a text in four bytes, and each step of redaction
would make another copy.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from asyncingest.conversation import Message
from asyncingest.privacy import control
from asyncingest.privacy.gate import Gate, Tally
from asyncingest.privacy.stream import redact_stream

HUGE = 4 << 20
_SLICE = 1 << 18


def admit_huge(gate: Gate, message: Message, tally: Tally) -> Iterator[Message]:
    """Do as `Gate.admit`, but yield *message* in pieces, all but the first `continued`."""
    text, dropped_as = control.judge(message.role, message.text.lstrip())
    if not text:
        tally.dropped[dropped_as] += 1
    slices = (text[start : start + _SLICE] for start in range(0, len(text), _SLICE))
    continued, space = False, ""
    for piece in redact_stream(gate, slices, tally):
        # The gate strips a message, so the space between two pieces begins the second.
        if words := piece.rstrip():
            yield replace(message, text=space + words, continued=continued)
            continued, space = True, ""
        space += piece[len(words) :]
