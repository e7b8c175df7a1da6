"""Cookies and the credentials of HTTP authentication."""

import re
from collections.abc import Iterator

from asyncingest.privacy.placeholders import TOKEN
from asyncingest.privacy.rule import QUOTES, WORD, Rule, Span, matches, narrow, regex
from asyncingest.privacy.shapes import (
    is_ordinary,
    is_stand_in,
    looks_like_key,
    looks_random,
)

_COOKIE_CHARACTER = narrow(QUOTES + ";\\")
_COOKIE_SETTINGS = (
    r"(?i:path|domain|expires|max-age|samesite|priority|theme|lang|language|locale|tz)"
)


def _cookies(text: str, start: int, end: int) -> Iterator[Span]:
    header = r"""(?i:cookies?\\?["'`\]]{0,2} ?[:=：]\**+ ?|--cookie[ =]| -b )\\?["'`]?"""
    pair = rf"""([\w.%-]++)=(\\?"[^"\s;]++"|{_COOKIE_CHARACTER}*+)(?:[^;\n"'=]{{0,30}}; ?)?"""
    while found := regex(header).search(text, start, end):
        start = found.end()
        while cookie := regex(pair).match(text, start, end):
            start, value = cookie.end(), cookie[2].rstrip(",.)")
            if not regex(_COOKIE_SETTINGS).fullmatch(cookie[1]) and not is_stand_in(value):
                yield cookie.start(2), cookie.start(2) + len(value), TOKEN


def _is_credential(found: re.Match[str]) -> bool:
    scheme, value = found[0].split()
    if len(value) < 12:
        return False
    if scheme == "basic":  # Mostly the adjective.
        return bool(regex(r"[A-Za-z0-9+/]++=*").fullmatch(value)) and looks_random(value, 12)
    if scheme.lower() == "basic" and regex(r"[A-Z]?[a-z]++(?>[/-][A-Za-z]++)*+").fullmatch(value):
        return False
    return not is_ordinary(value) and not is_stand_in(value)


RULES = (
    Rule(
        "authorization",
        r"(?i:authorization)\W+[\w-]+ \S|Digest \w+=",
        matches(
            r"""(?i:authorization)[\\"']*+[:,] ?[\\"']*+[A-Z][\w-]{1,24}+ """
            r"""([\w+/.~-]{12,}+=*+)(?![\w"']\w)"""
            r"""|[ ,]response=\\?"?([0-9a-f]{32,}+)""",
            TOKEN,
            lambda found: looks_like_key(found[found.lastindex or 0]),
        ),
        ("Authorization: Client-ID «{h32}»", 'Digest realm="api", response="«{h32}»"'),
    ),
    Rule(
        "cookie",
        (r"(?i:cookie)s?[\\\"'`\]]* ?[:=：]|--cookie", WORD + "curl (?:.* )?-b "),
        _cookies,
        (
            "Cookie: theme=dark; sid=«{l26}»; csrf=«{h32}»",
            "Set-Cookie: auth=«{a32}»; Path=/; HttpOnly",
            "curl -b 'session=«{a20}»' https://example.com",
        ),
    ),
    Rule(
        "bearer_token",
        WORD + r"(?i:bearer|basic) +[\w+/.~-]{11}",
        matches(
            r"[Bb](?<![A-Za-z0-9].)(?i:earer|asic) ++((?>\.?[\w+/~|-]){11,}+=*+)",
            TOKEN,
            _is_credential,
        ),
        (
            "I send Bearer «{h32}».",
            "Basic «{a22}==»",
            "Bearer authentication, or Basic configuration",
        ),
    ),
)
