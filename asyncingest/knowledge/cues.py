"""What a phrase can signal about the sentence that holds it. Plain bits, for speed."""

import re
from itertools import product

(
    # What the sentence says.
    PROBLEM,
    WHEN,
    REPRODUCE,
    LOOK,
    TRY,
    NO_HELP,
    STILL,
    CAUSE,
    ROOT,
    BECAUSE,
    FIX,
    MENDING,  # A fix is being made, but is not described.
    CHANGE,
    NOW,
    PASSED,
    PASSING,  # A result only beside CHECK or COMMAND.
    CHECK,
    FAILED,
    CONFIRMED,
    VERIFY,
    APPLIES,
    EXCLUDES,
    RISK,
    ROLLBACK,
    LESSON,
    OPEN,
    QUESTION,
    OFFER,
    TITLE,
    QUOTE,  # With ERROR: the message is in the quotation that follows.
    # How the cues after it are to be read.
    NOT,
    UNREAL,
    BUT,
    # Things to copy out from where the cue is.
    ERROR,
    COMMAND,
    TOOL,
    VERSION,
    # Where the sentence is. As cues: a role prefix and a code fence.
    TURN,
    USER,
    CODE,
) = (1 << bit for bit in range(40))

NOTHING = 0
"""For a phrase that only hides a shorter one, as "error handling" hides "error"."""

_CHOICE = re.compile(r"\{(.*?)\}")


def expand(phrases: str) -> list[str]:
    """List the phrases in a text like ``"fixed {by,it}; the fix"``."""
    found: list[str] = []
    for phrase in phrases.replace("\n", ";").split(";"):
        choices = [part.split(",") for part in _CHOICE.split(phrase.strip())]
        found += map("".join, product(*choices))
    return [phrase for phrase in found if phrase]
