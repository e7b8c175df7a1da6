"""Find a remedy and its explanation by their place in the replies, when no phrase marks them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from asyncingest.knowledge import shapes
from asyncingest.knowledge.passages import LONGEST, TOO_SHORT, text_of
from asyncingest.knowledge.scan import Scan, Span

REPLY = b"\n[assistant] "

_OPENING = 5  # Sentences. A reply that explains and remedies does so before its details.
_TURNS = 4  # How far an explanation may come before its remedy.
_SENTENCE = re.compile(rb"(?>#.*\n|\s|[-*] |\d\.\n)*+(.+\n)")


class _Sentence(NamedTuple):
    start: int
    end: int
    text: str


def remedy(scan: Scan, since: int) -> list[Span]:
    """Return the first remedy in the last reply, if it comes after *since*."""
    for start, end, text in _opening(scan, scan.data.rfind(REPLY), len(scan.data)):
        is_remedy = start > since and shapes.is_remedy(text)
        if is_remedy and not shapes.is_probe(text) and not shapes.is_aside(text):
            return [(0, start, end)]
    return []


def explanation(scan: Scan, since: int, solution: int, *, is_fault: bool) -> str:
    """Return the last account of a flaw that a reply after *since* gives ahead of *solution*.

    If it *is_fault* for certain, what leads straight to the solution explains it in any words.
    """
    turn = solution + len(REPLY)
    for _ in range(_TURNS):
        if (turn := scan.data.rfind(REPLY, since, turn)) < 0:
            break
        run: list[_Sentence] = []
        for sentence in _opening(scan, turn, solution):
            if sentence.end - sentence.start > TOO_SHORT and shapes.is_account(sentence.text):
                run.append(sentence)
            elif run:
                break
        flaws = [one for one in run if shapes.names_flaw(one.text)]
        if is_fault and run and run[-1].end == solution:
            flaws = flaws or run
        if flaws:
            # Neighbours lean on each other ("It is never closed"), so keep all that fit.
            end = flaws[-1].end
            fitting = (one for one in run if len(scan.data[one.start : end].decode()) <= LONGEST)
            return text_of(scan, min(next(fitting, flaws[-1]), flaws[-1]).start, end)
    return ""


def _opening(scan: Scan, turn: int, limit: int) -> Iterator[_Sentence]:
    """Yield the first sentences of the reply at *turn*, as far as its first code block."""
    data, position = scan.data, turn + len(REPLY)
    for _ in range(_OPENING if turn >= 0 else 0):
        if not (found := _SENTENCE.match(scan.stops, position)):
            return
        start, position = found.span(1)
        if position > limit or data.startswith((b"```", b"[user] ", b"[assistant] "), start):
            return
        yield _Sentence(start, position, data[start:position].decode().rstrip()[:LONGEST])
