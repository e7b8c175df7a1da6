"""Find what the built-in rules would replace, at the speed of one pass of a DFA.

One RE2 pattern, the union of every rule's trigger, runs over a whole chunk. Only where it stops
does a set of the same triggers tell which rules to run, and they run on that line alone.
"""

import functools
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import re2

from asyncingest.privacy import control, encodings
from asyncingest.privacy.rule import Span
from asyncingest.privacy.rules import addresses, commands, fields, keys, paths, providers, tables

# Where two rules find the same text, the earlier one names it.
RULES = (
    *providers.RULES,
    *commands.RULES,
    *fields.RULES,
    *tables.RULES,
    *addresses.RULES,
    *paths.RULES,
    *keys.RULES,
)

Finding = tuple[Span, str]
"""A span, and the name of its rule."""

_SEPARATOR = b"\n\0\n"
_DFA_MEMORY = 64 << 20


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def options() -> Any:
    chosen = re2.Options()
    chosen.log_errors = False
    chosen.max_mem = _DFA_MEMORY
    return chosen


class Scanner:
    def __init__(self) -> None:
        triggers = [*(rule.trigger for rule in RULES), encodings.TRIGGER]
        union = "|".join([*triggers, control.trigger(message_start=r"\x00\n")])
        # The wrapper's generators and match objects cost more than a short search itself.
        search = re2.compile(union.encode(), options())._regexp.Match
        self._search = functools.partial(search, re2._Anchor.UNANCHORED)
        self._triggers = re2.Set.SearchSet(options())
        # A set that runs out of memory reports no match. The last pattern matches any text.
        for trigger in (*triggers, "^"):
            self._triggers.Add(trigger)
        self._triggers.Compile()

    def suspects(self, texts: Sequence[str]) -> Iterator[tuple[int, Iterator[Finding]]]:
        """Yield the index of each text that a rule or the filter may change, with its findings.

        The findings are worked out only if they are read.
        """
        encoded = [b"", *[text.encode("utf-8", "surrogatepass") for text in texts], b""]
        chunk = _SEPARATOR.join(encoded)
        starts = list(accumulate([len(data) + len(_SEPARATOR) for data in encoded]))
        position = 0
        while (hit := self._next_hit(chunk, position, len(chunk))) >= 0:
            index = max(bisect_right(starts, hit) - 1, 0)
            if index >= len(texts):
                return
            position = starts[index + 1] - len(_SEPARATOR)
            yield index, self._findings(texts[index], chunk, starts[index], position, hit)

    def findings(self, text: str) -> list[Finding]:
        return [finding for _, findings in self.suspects([text]) for finding in findings]

    def _next_hit(self, chunk: bytes, start: int, end: int) -> int:
        """Return a position on the next line that has a trigger, or -1."""
        first, last = self._search(chunk, start, end)[0]
        # A trigger may begin with the separator or the line break before its line.
        return int(min(first + 2, last - 1)) if first >= 0 else -1

    def _findings(
        self, text: str, chunk: bytes, done: int, end: int, hit: int
    ) -> Iterator[Finding]:
        is_ascii = len(text) == end - done
        line_end = 0
        while done <= hit < end:
            first = chunk.rfind(b"\n", done, hit) + 1 or done
            last = chunk.find(b"\n", hit, end + 1)
            # A command goes on after a backslash.
            while last < end and chunk.endswith((b"\\", b"\\\r"), first, last):
                last = chunk.find(b"\n", last + 1, end + 1)
            if is_ascii:
                line_start, line_end = line_end + first - done, line_end + last - done
            else:
                line_start = line_end + _length(chunk[done:first])
                line_end = line_start + _length(chunk[first:last])
            yield from self._on_line(text, line_start, line_end, chunk[first - 1 : last])
            done = last
            hit = max(self._next_hit(chunk, last, end), -1)

    def _on_line(
        self, text: str, start: int, end: int, line: bytes, decode: bool = True
    ) -> list[Finding]:
        triggered = self._triggers.Match(line) or range(len(RULES) + 1)
        found = []
        for index in sorted(triggered):
            if index < len(RULES):
                rule = RULES[index]
                found += [(span, rule.name) for span in rule.find(text, start, end)]
            elif index == len(RULES) and decode:
                plain, places = encodings.decoded(text, start, end)
                hidden = self._on_line(plain, 0, len(plain), b"\n" + encode(plain), decode=False)
                found += [(places(span), name) for span, name in hidden]
        return found


def _length(data: bytes) -> int:
    return len(data.decode("utf-8", "surrogatepass"))


@functools.cache
def shared_scanner() -> Scanner:
    """Return the process's scanner: its DFA is built as it runs, and is worth keeping."""
    return Scanner()
