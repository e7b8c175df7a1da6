"""Passwords in sentences that speak of one, however they are phrased."""

from collections.abc import Iterator

from asyncingest.privacy.names import PASSWORD_WORDS
from asyncingest.privacy.placeholders import PASSWORD
from asyncingest.privacy.rule import WIDE, Rule, Span, preceded, regex
from asyncingest.privacy.shapes import UUID, looks_like_password, looks_random
from asyncingest.privacy.values import generated_at


def _near_password(text: str, start: int, end: int) -> Iterator[Span]:
    """Find what looks like a password in a sentence that speaks of one, however it is phrased."""
    topics = rf"(?<![\w/<.$&;-])(?i:{PASSWORD_WORDS}|pw|creds|credentials|log ?in|sign in)s?(?![\w=/(@-])"
    topics = f"{topics}|密码|口令|账号|帐号"
    searched_to = start
    for topic in regex(topics).finditer(text, start, end):
        first, last = max(topic.start() - 48, searched_to), min(topic.end() + 100, end)
        is_login = bool(regex("(?i)log|sign|cred|账|帐").match(topic[0]))
        for at, value in _passwords(text, first, min(last + 64, end)):
            if at >= last:
                break
            if at < topic.start():
                link = r"""(?:[`'"*]* (?:and|or) \S+)?[`'"*]* ?(?:(?:is|was|as|for) (?:\w+ ){0,3}|(?:作为|是|当).{0,6})"""
                tied = not is_login and regex(link).fullmatch(text, at + len(value), topic.start())
            elif is_login:
                tied = preceded(
                    text,
                    at,
                    r"""(?<![\w/:.])[\w.@-]+[`'"]?(?: ?/ ?|:|(?<=\w)["'], ?)[`'"]?|as \S+ (?:with|using) \W?""",
                )
            else:
                between = text[topic.end() : at]
                other = r"user|name|commit|host|branch|server|version|account|\bid\b|用户|账号"
                tied = not regex(rf"(?i:{other}| in| on| for| at)\W*\Z|/\Z|\A\W?[:=] ?\S+ ").search(
                    between
                )
                tied = tied and not regex(r"""["'], ?["']""").match(between)
                tied = tied or preceded(text, at, r"\s[\w.@-]+ ?/ ?")
            if tied:
                yield at, at + len(value), PASSWORD
        searched_to = max(searched_to, topic.end())


def _passwords(text: str, start: int, end: int) -> Iterator[tuple[int, str]]:
    """Yield the position and the text of each word that is more like a password than a term."""
    piece = rf"""[^\s"'`(),;:/\\{{}}<>{WIDE}]{{6,}}+"""
    for word in regex(rf"""(?<![^\s"'`{WIDE}])[^\s"'`{WIDE}]{{6,200}}+""").finditer(
        text, start, end
    ):
        if word[0].isalpha() and word[0][1:].islower():
            continue
        wrapped = regex(r"\(\w++\)|[\w.@-]++[:/]").match(word[0])
        if not wrapped and (jumble := generated_at(text, word.start())):
            yield jumble[0], text[jumble[0] : jumble[1]]
            continue
        for found in regex(piece).finditer(text, *word.span()):
            value = found[0].rstrip(".?").removeprefix("**").removesuffix("**")
            if not regex("-|.*&quot").match(value) and _is_clearly_password(value):
                yield text.index(value, found.start()), value


def _is_clearly_password(value: str) -> bool:
    # Short hashes, and identifiers with a version in them, are far more common in such sentences.
    harmless = (
        rf"[0-9a-f]{{7,12}}|[0-9a-f]{{40}}|{UUID}|[A-Z0-9]++(?:-[A-Z0-9]++)++|\w{{1,5}}-[a-z]{{3,}}"
    )
    is_name = regex(r"[A-Za-z_]+\d[A-Z_]?[A-Za-z_]{4,}|\w+[a-z]V\d").fullmatch(value)
    if is_name and not looks_random(value, shortest=8):
        return False
    return looks_like_password(value) and not regex(harmless).fullmatch(value)


RULES = (
    Rule(
        "password_in_prose",
        rf"(?i:{PASSWORD_WORDS}|\bpw\b|(?:creds|credentials|log ?in|sign in)[ :].*(?:[/:,]|with|using))|账号|帐号",
        _near_password,
        (
            "Use «{p}» as the password.",
            "Log in with admin / «{p}» and tell me",
            "Passwords are hashed with argon2id, not SHA-256.",
        ),
        whole_line=True,
    ),
)
