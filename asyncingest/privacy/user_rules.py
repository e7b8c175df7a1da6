"""The patterns, terms and allowed values of a user's configuration."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import re2

from asyncingest.errors import UsageError
from asyncingest.privacy.placeholders import PLACEHOLDERS, TOKEN
from asyncingest.privacy.rule import regex
from asyncingest.privacy.scanner import Finding, encode, length, options
from asyncingest.settings import Rules

TERM_RULE = "user_term"
_SHORTEST_INSIDE_WORDS = 4
_PLACEHOLDER = "|".join(PLACEHOLDERS)


class UserRules:
    """:raises UsageError: naming the pattern that is invalid or matches the empty string"""

    def __init__(self, rules: Rules) -> None:
        self._patterns = [
            (name, _compiled(name, source)) for name, source in rules.patterns.items()
        ]
        if not all(term.strip() for term in (*rules.terms, *rules.allow)):
            raise UsageError("An entry of `terms` or `allow` under [privacy] is blank. Remove it.")
        if rules.terms:
            self._patterns.append((TERM_RULE, _compiled(TERM_RULE, _any_of(rules.terms))))
        self._allowed = rules.allow
        self.allows = bool(rules.allow)
        self.removes = bool(self._patterns)

    def findings(self, text: str) -> Iterator[Finding]:
        data = encode(text)
        for name, pattern in self._patterns:
            byte = character = 0
            for found in pattern.finditer(data):
                start, end = found.span(pattern.groupindex.get(b"secret", 0))
                if start == end:
                    continue
                character += length(data[byte:start])
                byte = start
                span = character, character + length(data[start:end])
                if name != TERM_RULE or _is_whole_term(text, *span):
                    yield (*span, TOKEN), name

    def outside_placeholders(self, text: str) -> list[Finding]:
        """Return the findings, less any placeholder in them: a term may well be `token`."""
        findings = list(self.findings(text))
        if not findings or not regex(_PLACEHOLDER).search(text):
            return findings
        masked = regex(_PLACEHOLDER).sub(lambda found: "\0" * len(found[0]), text)
        return [
            ((*piece.span(), TOKEN), name)
            for (start, end, _), name in findings
            for piece in regex("[^\0]+").finditer(masked, start, end)
        ]

    def without_allowed(self, text: str, findings: list[Finding]) -> list[Finding]:
        """Leave out the findings that lie within an allowed value."""
        if not self.allows:
            return findings
        allowed = sorted(
            found.span()
            for value in self._allowed
            for found in regex(re.escape(value)).finditer(text)
        )
        starts = [start for start, _ in allowed]
        reach = [0, *accumulate((end for _, end in allowed), max)]
        return [
            found for found in findings if reach[bisect_right(starts, found[0][0])] < found[0][1]
        ]


def _compiled(name: str, source: str) -> Any:
    try:
        pattern = re2.compile(encode(source), options())
    except re2.error as error:
        # What follows the colon quotes the pattern, which may itself be private.
        problem = error.args[0].decode(errors="replace").partition(":")[0]
        raise UsageError(
            f"The pattern `{name}` under [privacy.patterns] is not valid RE2 ({problem}). "
            "Correct it; RE2 has no lookaround and no backreferences."
        ) from None
    if any(found.start() == found.end() for found in map(pattern.search, (b"", b"a b")) if found):
        raise UsageError(
            f"The pattern `{name}` under [privacy.patterns] matches the empty string. "
            "Make it require at least one character."
        )
    return pattern


def _any_of(terms: tuple[str, ...]) -> str:
    """Match each term in any case, composed or not, and however its words are joined."""
    spellings = {unicodedata.normalize(form, term) for term in terms for form in ("NFC", "NFD")}
    longest_first = sorted(spellings, key=lambda term: (-len(term), term))
    joined = (r"[\s\pZ_.-]*".join(map(re2.escape, term.split())) for term in longest_first)
    return f"(?i){'|'.join(joined)}"


def _is_whole_term(text: str, start: int, end: int) -> bool:
    """A very short term, such as initials, is part of too many words to be removed from them."""
    if end - start >= _SHORTEST_INSIDE_WORDS:
        return True
    inside = regex("(?<=[a-z])[a-z]|(?<=[A-Z])[A-Za-z]")
    return not (inside.match(text, start) or inside.match(text, end))
