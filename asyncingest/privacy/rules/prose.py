"""Passwords in sentences that speak of one, however they are phrased."""

import re
from collections.abc import Iterator

from asyncingest.privacy.names import PASSWORD_WORDS
from asyncingest.privacy.placeholders import PASSWORD
from asyncingest.privacy.rule import QUOTES, UNQUOTED, WORD, Rule, Span, narrow, preceded, regex
from asyncingest.privacy.shapes import UUID, is_ordinary, looks_like_password, looks_random
from asyncingest.privacy.values import generated_at

_LOGIN = "creds|credentials|log ?in|sign in"
_TOPIC = (
    rf"(?<![\w/<.$&;-])(?i:{PASSWORD_WORDS}|pw|{_LOGIN})s?(?![\w=/(@-])|密码|口令|账号|帐号|登录"
)
_WORD = f"(?<!{UNQUOTED}){UNQUOTED}{{6,200}}+"
_PIECE = narrow(QUOTES + "(),;:/\\{}<>") + "{6,}+"
_REACH_BEFORE, _REACH_AFTER = 48, 100
_AS_THE = (
    r"""(?:[`'"*]* (?:and|or) \S+)?[`'"*,;]* ?"""
    r"(?:(?:is|was|as|for) (?:\w+ ){0,3}|(?:作为|是|当).{0,6})"
)
_AFTER_USER = (
    r"""(?<![\w/:.])[\w.@-]+[`'"]?(?: ?/ ?|:|(?<=\w)["'], ?)[`'"]?|as \S+ (?:with|using) \W?"""
)
# The word is another thing's name, or the password has been given already.
_OTHER_THING = r"""(?xi)
    (?:user|name|commit|host|branch|server|version|account|\b(?:id|in|on|for|at)|用户|账号)\W*\Z
  | /\Z | \A\W?[:=]\ ?\S+\  | \A["'],\ ?["']
"""


def _near_password(text: str, start: int, end: int) -> Iterator[Span]:
    for topic in regex(_TOPIC).finditer(text, start, end):
        first, last = max(topic.start() - _REACH_BEFORE, start), topic.end() + _REACH_AFTER
        start = topic.end()
        for at, value in _passwords(text, first, min(last + 200, end)):
            if at >= last:
                break
            if _is_tied(topic, at, at + len(value)):
                yield at, at + len(value), PASSWORD


def _is_tied(topic: re.Match[str], start: int, end: int) -> bool:
    """Tell whether the sentence gives the word at *start* as the password."""
    text = topic.string
    is_login = regex(rf"(?i:{_LOGIN})|账|帐|登").match(topic[0])
    if start < topic.start():
        return not is_login and bool(regex(_AS_THE).fullmatch(text, end, topic.start()))
    if is_login:
        return bool(preceded(text, start, _AFTER_USER))
    is_other = regex(_OTHER_THING).search(text[topic.end() : start])
    return not is_other or bool(preceded(text, start, r"\s[\w.@-]+ ?/ ?"))


def _passwords(text: str, start: int, end: int) -> Iterator[tuple[int, str]]:
    """Yield the position and the text of each word that is more like a password than a term."""
    for word in regex(_WORD).finditer(text, start, end):
        if word[0].isalpha() and word[0][1:].islower():
            continue
        wrapped = regex(r"\(\w++\)|[\w.@-]++[:/]").match(word[0])
        if not wrapped and (jumble := generated_at(text, word.start())):
            yield jumble[0], text[jumble[0] : jumble[1]]
            continue
        for found in regex(_PIECE).finditer(text, *word.span()):
            value = found[0].rstrip(".?").removeprefix("**").removesuffix("**")
            if not regex("-|.*&quot").match(value) and _is_clearly_password(value):
                yield text.index(value, found.start()), value


def _is_clearly_password(value: str) -> bool:
    # Short hashes, and identifiers with a version in them, are far more common in such sentences.
    harmless = (
        rf"[0-9a-f]{{7,12}}|[0-9a-f]{{40}}|{UUID}|[A-Z0-9]++(?>-[A-Z0-9]++)++|\w{{1,5}}-[a-z]{{3,}}"
    )
    if value[-1:].isdigit() and is_ordinary(value[:-1], by_ending=False):
        return False
    is_name = regex(r"[A-Za-z_]+\d[A-Z_]?[A-Za-z_]{4,}|\w+[a-z]V\d").fullmatch(value)
    if is_name and not looks_random(value, shortest=8):
        return False
    return looks_like_password(value) and not regex(harmless).fullmatch(value)


RULES = (
    Rule(
        "password_in_prose",
        (
            f"(?i:{PASSWORD_WORDS})|账号|帐号|登录",
            rf"{WORD}(?i:pw\b|(?:{_LOGIN})[ :].*(?:[/:,]|with|using))",
        ),
        _near_password,
        (
            "Use «{p}» as the password.",
            "Log in with admin / «{p}» and tell me",
            "Passwords are hashed with argon2id, not SHA-256.",
        ),
        whole_line=True,
    ),
)
