"""Passwords in sentences that speak of one, however they are phrased."""

import re
from collections.abc import Iterator

from asyncingest.privacy.names import PASSWORD_WORDS
from asyncingest.privacy.placeholders import PASSWORD
from asyncingest.privacy.rule import (
    QUOTES,
    UNQUOTED,
    WORD,
    Rule,
    Span,
    matches,
    narrow,
    preceded,
    regex,
)
from asyncingest.privacy.shapes import (
    UUID,
    is_identifier,
    is_ordinary,
    looks_chosen,
    looks_like_password,
)
from asyncingest.privacy.values import generated_at

_LOGIN = (
    "creds|credentials|log ?in|(?:sign(?:ed|ing)?|ssh|logg(?:ed|ing)) in|connect as|unlock"
    "|authenticate"
)
_CJK_LOGIN = "账号|帐号|账密|账户|登录"
_TOPIC = rf"(?<![\w/<.$&;-])(?i:{PASSWORD_WORDS}|pw|{_LOGIN})s?(?![\w=/(@-])|密码|口令|{_CJK_LOGIN}"
_WORD = f"(?<!{UNQUOTED}){UNQUOTED}{{6,200}}+"
_PIECE = narrow(QUOTES + "(),;:/\\{}<>") + "{6,}+"
_ACCOUNT = r"""(?:root|[Aa]dmin(?:istrator)?|sa|postgres)(?: ?[/:] ?|["'], ?["'])"""
_NO_PASSWORD = r".*[/:]|[a-z\d_.-]++\W*\Z|.*@\w++\.|(?>[A-Z][a-z]++){2,}+\d\W*\Z"
_REACH_BEFORE, _REACH_AFTER = 48, 100
_AS_THE = (
    r"""(?:[`'"*]* (?:and|or) \S+)?[`'"*,;]* ?"""
    r"\(?(?:(?:(?:that|which|this|it)(?:'s| is)|is|was|as|for|at|into|#|//|<-) (?:\w+ ){0,3}"
    r"|就?(?:作为|是|当|做|这个).{0,6})"
)
_AFTER_USER = (
    r"""(?<![\w/:.])[\w.@-]+[`'"]?(?: ?/ ?|:|和|(?<=\w)["'], ?)[`'"]?|as \S+ (?:with|using) \W?"""
    r"|details are \S+ and \W?"
)
_INTRODUCED = (
    r"""(?:\b(?:with|using|used?|try|tried|typed?|enter(?:ed)?|from|to) |[用是]|输入|试试)[`'"]?"""
)
# After these words, a name with one digit or a dotted number is a library or its release.
_BEFORE_TERM = r"\w\w (?:with|to use|using|via|by|under|than) `?"
_TERM = r"[a-z]++\d[a-z]?|.*\d\.\d.*"
# The word is another thing's name, or the password has been given already.
_OTHER_THING = r"""(?xi)
    (?:user|name|commit|host|branch|server|version|account|\b(?:id|in|on|for|at)|用户|账号)\W*\Z
  | /\Z | \A\W?[:=]\ ?\S+\  | \A["'],\ ?["']
"""


def _near_password(text: str, start: int, end: int) -> Iterator[Span]:
    near: list[tuple[int, str]] = []
    read_to = start
    for topic in regex(_TOPIC).finditer(text, start, end):
        first, last = max(topic.start() - _REACH_BEFORE, start), topic.end() + _REACH_AFTER
        start = topic.end()
        # Each word is judged once, however many topics it is near.
        near = [(at, value) for at, value in near if at >= first]
        for word in regex(_WORD).finditer(text, max(first, read_to), min(last + 200, end)):
            if word.start() >= last:
                break
            near += _passwords(word)
            read_to = word.end()
        for at, value in near:
            if at < last and _is_tied(topic, at, at + len(value)):
                yield at, at + len(value), PASSWORD


def _is_tied(topic: re.Match[str], start: int, end: int) -> bool:
    """Tell whether the sentence gives the word at *start* as the password."""
    text = topic.string
    is_login = regex(rf"(?i:{_LOGIN})|{_CJK_LOGIN}").match(topic[0])
    value = text[start:end]
    has_sign = not is_login and regex(r"[!#$%^&*]").search(value)
    if (has_sign or preceded(text, start, _INTRODUCED, reach=12)) and looks_chosen(value):
        return True
    if start < topic.start():
        return not is_login and bool(regex(_AS_THE).fullmatch(text, end, topic.start()))
    if regex(_TERM).fullmatch(value) and preceded(text, start, _BEFORE_TERM, reach=12):
        return False
    if value.isdigit() and not preceded(text, start, "/ ?", reach=2):
        return False  # Any number. `named_secret` takes one that directly follows the word.
    if is_login:
        return bool(preceded(text, start, _AFTER_USER))
    is_other = regex(_OTHER_THING).search(text[topic.end() : start])
    return not is_other or bool(preceded(text, start, r"\s[\w.@-]+ ?/ ?"))


def _passwords(word: re.Match[str]) -> Iterator[tuple[int, str]]:
    """Yield the position and the text of each part that is more like a password than a term."""
    text = word.string
    if word[0].isalpha() and word[0][1:].islower():
        return
    wrapped = regex(r"\(\w++\)|\([\w!@#$%^&*]++\)[.,]?\Z|[\w.@-]++[:/]").match(word[0])
    if not wrapped and (jumble := generated_at(text, word.start() + (word[0][0] in "=:"))):
        yield jumble[0], text[jumble[0] : jumble[1]]
        return
    for found in regex(_PIECE).finditer(text, *word.span()):
        value = found[0].rstrip(".?").removeprefix("**").removesuffix("**")
        if not regex("-|.*&quot").match(value) and _is_clearly_password(value):
            yield text.index(value, found.start()), value


def _is_clearly_password(value: str) -> bool:
    # Short hashes, ciphers and names with a version in them are far more common in such sentences.
    harmless = (
        rf"[0-9a-f]{{7,12}}|[0-9a-f]{{40}}|{UUID}|[A-Z0-9]++(?>-[A-Z0-9]++)++|\w{{1,5}}-[a-z]{{3,}}"
        r"|(?:aes|aria|camellia|hmac|sha)-?\d{3}-(?:cbc|ccm|cfb|ctr|ecb|etm|gcm|ofb|xts)"
    )
    if value.isdigit() or regex("[a-f]{0,3}12345?6?7?8?[a-f]{0,3}").fullmatch(value):
        return 6 <= len(value) <= 12
    if value[-1:].isdigit() and is_ordinary(value[:-1], by_ending=False):
        return False
    if is_identifier(value):
        return False
    return looks_like_password(value) and not regex(harmless).fullmatch(value)


def _default_accounts(text: str, start: int, end: int) -> Iterator[Span]:
    for found in regex(rf"(?<![\w/\\.@:-]){_ACCOUNT}").finditer(text, start, end):
        word = regex(f"{UNQUOTED}{{6,200}}+").match(text, found.end())
        if word and not regex(_NO_PASSWORD).match(word[0]):
            yield from ((at, at + len(value), PASSWORD) for at, value in _passwords(word))


RULES = (
    Rule(
        "password_in_prose",
        (
            f"(?i:{PASSWORD_WORDS})|{_CJK_LOGIN}",
            rf"{WORD}(?i:pw\b|(?:{_LOGIN})[ :].*(?:[/:,]|with|using|details are))",
        ),
        _near_password,
        (
            "Use «{p}» as the password.",
            "I can log in with «Otter{d4}!» but not with auth0.",
            "Log in with admin / «{p}» and tell me",
            "Passwords are hashed with argon2id, not SHA-256.",
        ),
        whole_line=True,
    ),
    Rule(
        "password_shape",
        r"""[a-z]\d\d+[!@#$]+["']|[a-z]@\d{3}""",
        matches(
            r"""(?<=["':])[A-Za-z]{4,20}+\d{2,8}+[!@#$]{1,3}(?=["'])"""
            r"|(?<![\w/.@-])[A-Z][a-z]{1,19}+@\d{3,6}+(?![\w@]|[.-]\w)",
            PASSWORD,
            lambda found: looks_like_password(found[0]),
        ),
        ("connect('ops', '«Tiger{d4}!»') or try «Otter@{d4}».", "react@18 and Object@6d06d69c"),
        whole_line=True,
    ),
    Rule(
        "account_password",
        rf"{WORD}{_ACCOUNT}[a-z\d_.-]*[A-Z!@#$%^&*]",
        _default_accounts,
        ("The router takes admin/«Tiger{d4}!»", "admin/UserList.tsx, root:root, admin/step2"),
    ),
)
