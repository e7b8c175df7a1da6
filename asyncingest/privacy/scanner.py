"""Find what the built-in rules would replace, at the speed of one pass of a DFA.

One RE2 pattern, the union of every rule's trigger, runs over a whole chunk. Only where it stops
does a set of the same triggers tell which rules to run, and they run on that line alone.
"""

import functools
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate, count
from operator import add
from typing import Any

import re2

from asyncingest.privacy import control, encodings
from asyncingest.privacy.rule import WORD, Span
from asyncingest.privacy.rules import (
    addresses,
    commands,
    fields,
    headers,
    keys,
    paths,
    prose,
    providers,
    tables,
)

# Where two rules find the same text, the earlier one names it.
RULES = (
    *providers.RULES,
    *commands.RULES,
    *headers.RULES,
    *fields.RULES,
    *prose.RULES,
    *tables.RULES,
    *addresses.RULES,
    *paths.RULES,
    *keys.RULES,
)

Finding = tuple[Span, str]
"""A span, and the name of its rule."""

_SEPARATOR = b"\n\0\n"
_GAP = len(_SEPARATOR)
_NO_HIT = (-1, -1)
_CONTROL, _ENCODED = -1, len(RULES)  # The filter goes first: it may leave the rules nothing to do.
_RANDOM = [rule.name for rule in RULES].index("random_token")
_LEAD = 12  # Enough for the first word of "encryption key".
_DFA_MEMORY = 64 << 20
_PROBES = [("é ~/ ~/".encode(), start, end) for start, end in ((0, 8), (4, 8), (0, 4))]


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def options() -> Any:
    chosen = re2.Options()
    chosen.log_errors = False
    chosen.max_mem = _DFA_MEMORY
    return chosen


def _union(triggers: Sequence[str]) -> str:
    """Join *triggers*, so that within a word the DFA follows none of those that start one."""
    at_word = [trigger.removeprefix(WORD) for trigger in triggers if trigger.startswith(WORD)]
    others = [trigger for trigger in triggers if not trigger.startswith(WORD)]
    return "|".join([*others, f"{WORD}(?:{'|'.join(at_word)})"] if at_word else others)


def _searcher(pattern: Any) -> Callable[[bytes, int, int], Sequence[tuple[int, int]]]:
    """Return a search whose first item is the span found.

    The wrapper's generators and match objects cost more than a short search itself. So this goes
    beneath them, but only if the installed release is seen to give the same answers there.
    """

    def public(chunk: bytes, start: int, end: int) -> Sequence[tuple[int, int]]:
        found = pattern.search(chunk, start, end)
        return [found.span() if found else _NO_HIT]

    with suppress(AttributeError, TypeError, LookupError):
        direct = functools.partial(pattern._regexp.Match, re2._Anchor.UNANCHORED)
        if all(direct(*probe)[0] == public(*probe)[0] for probe in _PROBES):
            return direct
    return public


class _TriggerSet:
    """Tells which of some numbered groups of triggers are found in a text."""

    def __init__(self, groups: Mapping[int, Sequence[str]]) -> None:
        self._numbers = list(groups)
        self._set = re2.Set.SearchSet(options())
        for group in groups.values():
            self._set.Add(_union(group))
        # A set that runs out of memory reports no match, so its last pattern matches any text.
        self._always = self._set.Add("^")
        self._set.Compile()

    def found_in(self, data: bytes) -> list[int]:
        if not (found := self._set.Match(data)):
            return self._numbers
        if len(found) == 1:
            return []
        return [self._numbers[index] for index in found if index != self._always]


class Scanner:
    def __init__(self) -> None:
        groups = dict(enumerate(rule.triggers for rule in RULES))
        groups[_ENCODED] = (encodings.TRIGGER,)
        groups[_CONTROL] = (control.trigger(message_start=r"\x00\n"),)
        union = _union([trigger for group in groups.values() for trigger in group])
        self._search = _searcher(re2.compile(union.encode(), options()))
        # In random text this trigger's states would multiply those of all the others.
        self._random = _TriggerSet({_RANDOM: groups.pop(_RANDOM)})
        self._others = _TriggerSet(groups)

    def suspects(self, texts: Sequence[str]) -> list[tuple[int, Iterator[Finding | None]]]:
        """Return the index of each text that a rule or the filter may change, with its findings.

        They are worked out as they are read. None among them asks for the filter's judgement.
        """
        try:
            encoded = [b"", *map(str.encode, texts), b""]
        except UnicodeEncodeError:
            encoded = [b"", *map(encode, texts), b""]
        chunk = _SEPARATOR.join(encoded)
        if (hit := self._search(chunk, 0, len(chunk))[0]) == _NO_HIT:
            return []
        suspects = []
        starts = list(map(add, accumulate(map(len, encoded)), count(_GAP, _GAP)))
        while hit != _NO_HIT:
            index = bisect_right(starts, min(hit[0] + 2, hit[1] - 1)) - 1
            end = starts[index + 1] - _GAP
            suspects.append((index, self._findings(texts[index], chunk, starts[index], end, hit)))
            hit = self._search(chunk, end, len(chunk))[0]
        return suspects

    def findings(self, text: str) -> Iterable[Finding | None]:
        chunk = _SEPARATOR + encode(text) + b"\n"
        end = len(chunk) - 1
        hit = self._search(chunk, 0, end)[0]
        return () if hit == _NO_HIT else self._findings(text, chunk, _GAP, end, hit)

    def _findings(
        self, text: str, chunk: bytes, start: int, end: int, hit: tuple[int, int]
    ) -> Iterator[Finding | None]:
        if hit[0] <= start:  # Most messages that open with a trigger are a machine's.
            yield None
        is_ascii = len(text) == end - start
        done, line_end = start, 0
        while hit != _NO_HIT:
            # A trigger may begin with the separator or the line break before its line.
            inside = min(hit[0] + 2, hit[1] - 1)
            first = chunk.rfind(b"\n", done, inside) + 1 or done
            last = chunk.find(b"\n", inside)
            # A command goes on after a backslash.
            while first > done and chunk.endswith((b"\\\n", b"\\\r\n"), done, first):
                first = chunk.rfind(b"\n", done, first - 1) + 1 or done
            while last < end and chunk.endswith((b"\\", b"\\\r"), first, last):
                last = chunk.find(b"\n", last + 1)
            if is_ascii:
                line_start, line_end = first - start, last - start
            else:
                line_start = line_end + length(chunk[done:first])
                line_end = line_start + length(chunk[first:last])
            near = line_start
            if hit[0] - first > _LEAD and line_end - line_start == last - first:
                near = max(text.rfind(" ", near, near + hit[0] - first - _LEAD), near)
            yield from self._on_line(text, line_start, near, line_end, chunk[hit[0] : last])
            done = last
            hit = self._search(chunk, last, end)[0] if last < end else _NO_HIT

    def _on_line(
        self, text: str, start: int, near: int, end: int, rest: bytes, *, decode: bool = True
    ) -> Iterator[Finding | None]:
        """Run the rules that *rest*, the line from its first trigger on, calls for."""
        for index in sorted(self._others.found_in(rest) + self._random.found_in(rest)):
            if index == _CONTROL:
                yield None
            elif index < _ENCODED:
                rule = RULES[index]
                for span in rule.find(text, start if rule.whole_line else near, end):
                    yield span, rule.name
            elif decode:
                plain, place = encodings.decoded(text, start, end)
                hidden = self._on_line(plain, 0, 0, len(plain), b"\n" + encode(plain), decode=False)
                yield from ((place(span), name) for span, name in filter(None, hidden))


def length(data: bytes) -> int:
    """Count characters."""
    return len(data.decode("utf-8", "surrogatepass"))


@functools.cache
def shared_scanner() -> Scanner:
    """Return the process's scanner: its DFA is built as it runs, and is worth keeping."""
    return Scanner()
