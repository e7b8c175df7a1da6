"""What a redaction rule is, and the pieces of pattern that rules share."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from string import whitespace
from typing import NamedTuple

Span = tuple[int, int, str]
"""Start, end and placeholder."""

Finder = Callable[[str, int, int], Iterable[Span]]
"""Given a message and where to search in one of its lines. May look beyond those bounds."""

# Unlike \b, this also holds after `_` and after an escaped line break.
START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
# The same for a trigger, and after a colour code. It is tested once for all that begin with it.
WORD = r"(?:[^A-Za-z0-9]|\\[nrt]|[\[;]\d*m)"
# Punctuation beyond ASCII, and scripts that are written without spaces. `re` takes milliseconds to
# compile so wide a range, so text in ASCII should never get as far as a pattern with `UNSPACED`.
PUNCTUATION = r"\x80-\xbf\u2000-\u2bff\u3000-\u303f\ufe30-\ufe6f\uff00-\uffef"
UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_SPACED = r"\xc0-\u0dff\u0f00-\u1fff"
WIDE = rf"[^\x00-\x7f{_SPACED}]"
"""Either of those, or a symbol: it ends a value as a space does."""


class Rule(NamedTuple):
    name: str
    trigger: str | tuple[str, ...]
    """Small RE2 patterns, of which one is found on every line where `find` has work.

    None spans lines. One that opens with `\\b`, `^` or a counted repeat slows the whole scan.
    """
    find: Finder
    examples: tuple[str, ...]
    """The rule replaces each «marked» part and nothing else. `{a24}` is 24 random characters."""
    whole_line: bool = False
    """`find` starts at the line's start, and not just a word before the line's first trigger."""

    @property
    def triggers(self) -> tuple[str, ...]:
        return (self.trigger,) if isinstance(self.trigger, str) else self.trigger


@functools.cache
def regex(pattern: str) -> re.Pattern[str]:
    """Compile on first use, as most runs meet few of the rules.

    These patterns backtrack, so each is kept linear by possessive or bounded repeats. A group
    that is repeated possessively must be atomic, `(?>…)*+`, or Python before 3.11.5 misreads it.
    """
    return re.compile(pattern, re.ASCII)


def narrow(excluded: str) -> str:
    """Return a class of all characters but spaces, `WIDE` ones and the *excluded*."""
    allowed = "".join(c for c in map(chr, range(128)) if c not in excluded + whitespace)
    return f"[{re.escape(allowed)}{_SPACED}]"


def matches(
    pattern: str, placeholder: str, check: Callable[[re.Match[str]], object] | None = None
) -> Finder:
    """Find the last group of *pattern* that took part, or else all of it, where *check* agrees."""

    def find(text: str, start: int, end: int) -> Iterator[Span]:
        for found in regex(pattern).finditer(text, start, end):
            if check is None or check(found):
                yield *found.span(found.lastindex or 0), placeholder

    return find


def preceded(text: str, position: int, pattern: str, reach: int = 48) -> re.Match[str] | None:
    """Match *pattern* so that it ends at *position*, on the same line and within *reach*."""
    start = max(position - reach, 0)
    start = text.rfind("\n", start, position) + 1 or start
    return _at_end(pattern).search(text, start, position)


@functools.cache
def _at_end(pattern: str) -> re.Pattern[str]:
    return regex(rf"(?:{pattern})\Z")


QUOTES = "\"'`"
UNQUOTED = narrow(QUOTES)


def words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())
