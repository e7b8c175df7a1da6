"""Secrets that the name before them gives away: in settings, code, headers, flags and prose."""

import re
from collections.abc import Iterator

from asyncingest.privacy.names import OTHER_WORDS, PASSWORD_WORDS, STEMS, Kind, kind_of
from asyncingest.privacy.placeholders import PASSWORD, TOKEN
from asyncingest.privacy.rule import START, UNSPACED, WIDE, Rule, Span, matches, preceded, regex
from asyncingest.privacy.shapes import UUID, is_ordinary, is_stand_in, looks_like_password
from asyncingest.privacy.values import Setting, secret_at

_NAME = rf"""(?x)
    (?<![\w-])(?=[\w-]{{0,60}}?(?i:{STEMS}))
    (?:(?i:api|access|secret|private|license|signing|master|encryption|seed|recovery|pass)
       \ (?=(?i:key|phrase)))?
    [\w-]{{2,80}}+(?:ña)?
  | {PASSWORD_WORDS}|{OTHER_WORDS}
"""
_CLOSE = r"""[\\"'`*\]】」]{0,9}+(?:[ ]?[(（][^()（）\n]{1,30}[)）]\**+(?=[ ]?[:：]))?"""
_LINE_BREAK = r"[ \t]*+(?:\r?\n|\\n)[ \t]*+"
_QUOTE = r"""(?=[bruf@]?\\{0,7}["'])"""
_CJK_LINK = "(?:是|为|為|成|就用|用|设置|填|は|는|은)[ :：]*+"

# How a name is tied to its value. The first that leads to a secret decides.
_LINKS = (
    # A type, a wrapper or a fallback comes before the literal.
    (rf"\??(?:: ?| )[&\w\[\]<>|.' ]{{2,30}}?= ?{_QUOTE}|\[\d*\] ?= ?", Setting.FIELD),
    (
        rf"{_CLOSE} ?:?[:=] ?(?:new )?[\w.:\[\]]{{0,30}}(?i:str|string|secret|byte|from|some|of)\({_QUOTE}",
        Setting.FIELD,
    ),
    (rf"""{_CLOSE}\)? ?(?:\|\||\?\?|\?:|or|[!=]==?|, ?default ?=) ?{_QUOTE}""", Setting.PROSE),
    # The name is itself a value: XML attributes, property lists, Kubernetes variables.
    (
        rf"""{_CLOSE},?(?: ++|{_LINE_BREAK})\\?"?(?i:(?:parameter)?value|content|default)\\?"? *+[:=] *+""",
        Setting.FIELD,
    ),
    (
        r"""(?:</key>\s{0,40}<string>|</name>\s{0,40}<value>|(?: [^<>\n]{1,80}|["'])?>\s{0,40}(?:<!\[CDATA\[)?)(?=[^<\n]{1,2000}+\s{0,40}</)""",
        Setting.LITERAL,
    ),
    # The value is on the next line.
    (rf"{_CLOSE} ?[:：=]\**+(?: [>|][+-]?| ?\\){_LINE_BREAK}", Setting.FIELD),
    (
        rf"{_CLOSE}(?: is)? ?[:：=]\**+(?:{_LINE_BREAK}){{1,2}}(?:```\w*+\s++|- )?(?=\S{{1,400}}+(?<!:)[ \t]*+(?:\r?\n|\Z))",
        Setting.NEARBY,
    ),
    (
        rf"{_CLOSE}[ \t]*+(?:=>|:=|<-|\?=|=(?!=)|:(?!:)|[：＝])(?:\*\*(?!\*)|__ )?[ \t\u3000]*+(?:\*\*(?=\w)|\[(?=[\"']))?",
        Setting.FIELD,
    ),
    (rf"""\\*+["'], ?{_QUOTE}""", Setting.NEARBY),
    (rf"{_CLOSE} *+[|│] *+|\t++", Setting.NEARBY),
    (rf"{_CLOSE} ?(?:[{UNSPACED}]{{0,8}}?{_CJK_LINK})", Setting.PROSE),
    (
        rf"{_CLOSE}(?: (?:for|of|on|to|in|from|I|we|you|that)(?: [\w'@.`-]++){{1,5}}?)?"
        r"(?:(?:'s| (?:is|was|are|be|to|as|becomes?|will be|should be|ist|es|est))"
        r"(?: (?:now|still|just|currently|simply|actually|always|set|reset|changed|to))*+:?"
        r"| has been \w++ to|:| [-–—]| ?(?:->|→)) \**+",
        Setting.PROSE,
    ),
    (r"""[ ]++(?=["'“「])""", Setting.PROSE),
    (r"[ ]++|(?<![ -~])", Setting.NEARBY),
)


def _named_values(text: str, start: int, end: int) -> Iterator[Span]:
    while name := regex(_NAME).search(text, start, end):
        start = name.end()
        label = name[0][1:] if text[name.start() - 1 : name.start() + 1] == r"\n" else name[0]
        kind = kind_of(label.removesuffix("ña"))
        if kind and (span := _value_of(name, kind)):
            start = span[1]
            if not _is_session_id(label, text[span[0] : span[1]]):
                yield span


def _value_of(name: re.Match[str], kind: Kind) -> Span | None:
    text, end = name.string, name.end()
    if name[0].lower().endswith("cookie") and regex(r"\W{1,9}[\w.-]++=").match(text, end):
        return None  # The cookie rule keeps each cookie's name.
    if (
        preceded(text, name.start(), r"[\w~]/[\w.]*|\$\{?|\{", reach=12)
        and text[end : end + 1] in ": }"
    ):
        if not regex(r": |:[-=]|:\w").match(text, end):
            return None  # A file, or a variable that is being read.
        if text[name.start() - 2 : name.start()] == "${":
            return secret_at(text, end + 1 + (text[end + 1] in "-="), kind, Setting.FIELD)
    if direct := _direct_link(name):
        link, setting = direct
        return secret_at(text, link, kind._replace(sure=kind.sure or _is_pin(name)), setting)
    if _is_pin(name):
        kind = Kind(PASSWORD, sure=True)
    for pattern, setting in _LINKS:
        link_match = regex(pattern).match(text, end)
        if link_match and (span := secret_at(text, link_match.end(), kind, setting)):
            return span
    return None


def _direct_link(name: re.Match[str]) -> tuple[int, Setting] | None:
    """Find where the value starts in the syntaxes that leave little doubt about it."""
    text, (start, end) = name.string, name.span()
    is_flag = name[0].startswith("-") and not name[0].startswith("--no-")
    if text.startswith("=", end) and not regex(r"=[=>\s]").match(text, end):
        in_call = regex(r"=[A-Za-z_]++(?:[,)]|\Z)").match(text, end) and not name[0].isupper()
        if is_flag or text[start - 1 : start] in ("?", "&", ";") or not in_call:
            plain = regex(r"=[A-Za-z_]++").fullmatch(text, end, end + 1) or name[0].isupper()
            return end + 1, Setting.LITERAL if plain or not _repeats(name) else Setting.FIELD
    elif is_flag and (gap := regex(r" ++(?![-|>&])").match(text, end)):
        word = regex(r"[a-z]++ [a-z]").match(text, gap.end())
        return gap.end(), Setting.PROSE if word else Setting.LITERAL
    elif regex(r"(?i)(?:set|with|use)_?[a-z]").match(name[0]) or text[start - 1 : start] == ".":
        if call := regex(rf"\( ?{_QUOTE}").match(text, end):
            return call.end(), Setting.LITERAL
    elif (pair := regex(rf"""["'], ?(?:default ?= ?)?{_QUOTE}""").match(text, end)) and preceded(
        text, start, r"""(?i:define|env|get|put|set|add|append)\w*\(["'][\w.]*"""
    ):
        return pair.end(), Setting.LITERAL
    elif (gap := regex(r"[ \t]++(?=\S++[ \t]*+(?:\r?\n|\Z))").match(text, end)) and (
        name[0] in ("requirepass", "masterauth")
        or preceded(text, start, r"(?:\b(?:ENV|define|setx?|set -g?x|setenv|login \S+) )")
    ):
        return gap.end(), Setting.FIELD
    return None


def _repeats(name: re.Match[str]) -> bool:
    """Tell `password=db_password`, which passes a variable on."""
    value = regex(r"=([A-Za-z_]++)(?![\w!@#-])").match(name.string, name.end())
    return bool(value and is_ordinary(value[1]) and value[1] != "secret")


def _is_pin(name: re.Match[str]) -> bool:
    digits = regex(r"(?: code|码)?(?: is|是|为)?[\"' :=：]*+\d{4,8}\b(?!\.\d)").match(
        name.string, name.end()
    )
    return bool(digits) and name[0].lower().endswith("pin")


def _is_session_id(name: str, value: str) -> bool:
    """An agent's session is no login session."""
    return "sess" in name.lower() and bool(regex(rf"{UUID}|ses_\w++").fullmatch(value))


def _near_password(text: str, start: int, end: int) -> Iterator[Span]:
    """Find what looks like a password in a sentence that speaks of one, however it is phrased."""
    topics = (
        rf"(?<![\w/<.$-])(?i:{PASSWORD_WORDS}|pw|creds|credentials|log ?in|sign in)(?![\w=/(-])"
    )
    topics = f"{topics}|密码|口令|账号|帐号"
    word = rf"""(?<![^\s"'`(:/{WIDE}])[^\s"'`(),;:/{WIDE}]{{6,64}}+"""
    searched_to = start
    for topic in regex(topics).finditer(text, start, end):
        first, last = max(topic.start() - 48, searched_to), min(topic.end() + 100, end)
        is_login = bool(regex("(?i)log|sign|cred|账|帐").match(topic[0]))
        for found in regex(word).finditer(text, first, min(last + 64, end)):
            value = found[0].rstrip(".?").removeprefix("**").removesuffix("**")
            if found.start() >= last or not _is_clearly_password(value):
                continue
            at = text.index(value, found.start())
            if at < topic.start():
                link = r"""[`'"*]* ?(?:(?:is|was|as|for) (?:\w+ ){0,3}|(?:作为|是|当).{0,6})"""
                tied = not is_login and regex(link).fullmatch(text, at + len(value), topic.start())
            elif is_login:
                tied = preceded(text, at, r"""(?<![\w/:.])[\w.@-]+[`'"]?(?: ?/ ?|:)[`'"]?""")
            else:
                between = text[topic.end() : at]
                other = r"(?i)user|name|commit|host|branch|server|version|account|\bid\b|用户|账号"
                tied = not regex(
                    rf"(?:{other[4:]}|User| in| on| for| at)\W*\Z|/\Z|\A\W?[:=] ?\S+ "
                ).search(between)
                tied = tied or preceded(text, at, r"\s[\w.@-]+ ?/ ?")
            if tied:
                yield at, at + len(value), PASSWORD
        searched_to = max(searched_to, topic.end())


def _is_clearly_password(value: str) -> bool:
    # Short hashes, and identifiers with a version in them, are far more common in such sentences.
    harmless = (
        rf"[0-9a-f]{{7,12}}|[0-9a-f]{{40}}|{UUID}|[A-Za-z_]+\d[A-Z_]?[A-Za-z_]{{4,}}|\w+[a-z]V\d"
    )
    return looks_like_password(value) and not regex(harmless).fullmatch(value)


_COOKIE_SETTINGS = (
    r"(?i:path|domain|expires|max-age|samesite|priority|theme|lang|language|locale|tz)"
)


def _cookies(text: str, start: int, end: int) -> Iterator[Span]:
    header = r"""(?i:cookies?\\?["'`\]]{0,2} ?[:=：]\**+ ?|--cookie[ =]| -b )\\?["'`]?"""
    pair = rf"""([\w.%-]++)=(\\?"[^"\s;]++"|[^\s;"'`\\{WIDE}]*+)(?:[^;\n"'=]{{0,30}}; ?)?"""
    while found := regex(header).search(text, start, end):
        start = found.end()
        while cookie := regex(pair).match(text, start, end):
            start, value = cookie.end(), cookie[2].rstrip(",.)")
            if not regex(_COOKIE_SETTINGS).fullmatch(cookie[1]) and not is_stand_in(value):
                yield cookie.start(2), cookie.start(2) + len(value), TOKEN


def _is_credential(found: re.Match[str]) -> bool:
    words = r"[A-Z]?[a-z]{1,15}(?:[/-][A-Za-z]++)*+" if found[0][1] in "aA" else "[A-Z]?[a-z]{1,15}"
    value = found[1]
    if found[0][1] in "aA" and found[0][0] == "b":  # "basic" is mostly an adjective.
        return bool(regex(r"[A-Za-z0-9+/]++=*").fullmatch(value)) and looks_like_password(
            value.rstrip("=")
        )
    ordinary = is_ordinary(value) and not regex(r"[a-z]++(?:-[a-z]++){2}").match(value)
    return not (
        ordinary or is_stand_in(value) or (found[0][1] in "aA" and regex(words).fullmatch(value))
    )


_ANY_STEM = (
    f"(?i:{STEMS.replace('pin|', '').replace('pat|', '').replace('sid|sig|', 'signature|')})"
)

RULES = (
    Rule(
        "cookie",
        r"(?i:cookie)|curl .* -b ",
        _cookies,
        (
            "Cookie: theme=dark; sid=«{l26}»; csrf=«{h32}»",
            "Set-Cookie: auth=«{a32}»; Path=/; HttpOnly",
            "curl -b 'session=«{a20}»' https://example.com",
        ),
    ),
    Rule(
        "bearer_token",
        r"(?i:bearer|basic) +[\w+/.~-]{12}",
        matches(START + r"(?i:bearer|basic) ++((?:\.?[\w+/~|-]){12,}+=*+)", TOKEN, _is_credential),
        (
            "I send Bearer «{h32}».",
            "Basic «{a22}==»",
            "Bearer authentication, or Basic configuration",
        ),
    ),
    Rule(
        "named_secret",
        rf"""(?:{_ANY_STEM}[\w-]*|(?i:pin|pat|sid|sig))[\\"'`*\]]*"""
        r"""(?:[ \t]*(?:[:=：＝|│\t]|<-|->|→)|\(["']|["'],|["'] \w+=|>[^<]*(?:</|(?m:$))|</|\[\d*\] ?=|\)? (?:\?\?|or ["']))"""
        rf"|{PASSWORD_WORDS.replace('pass(?:wor[dt]|wd|phrase|code)|pwd', '(?i:pass(?:w|phrase|code)|pwd|requirepass|masterauth)')}|{OTHER_WORDS}"
        r"""|(?i:token|secret|key|pw|pass|pin|phrase|mnemonic|auth)`?(?: ?[是为為改设]| +(?:is|was|["'(]|[\w-]*\d|\w+ = ["']))"""
        r"|-(?i:token|secret|key|pass|pw|auth|credentials?) +[^\s-]|_(?:TOKEN|SECRET|KEY|PASS) +\S",
        _named_values,
        (
            "DB_PASSWORD=«{p}»\nDB_PORT=5432",
            "password: «swordfish»",
            'passphrase = "«correct horse battery staple»"',
            '{"accessToken": "«{h32}»", "expiresIn": 3600}',
            '"{\\"client_secret\\":\\"«{h32}»\\"}"',
            '<add key="ApiKey" value="«{h32}»" />',
            "- name: DB_PASSWORD\n  value: «{p}»",
            "deploy --password «{p}» --verbose",
            "https://example.com/geocode?key=«{h32}»&page=2",
            "Authorization: Token «{h40}»",
            "**Password:** «{p}»",
            "The password for the staging database is «{p}».",
            "数据库密码：«{p}»，端口不变",
            "token: string, password = getpass(), max_tokens=4096, secret: ${SECRET}",
            "The password is stored as a salted hash. 密码：至少八位",
        ),
    ),
    Rule(
        "password_in_prose",
        rf"(?i:{PASSWORD_WORDS}|\bpw\b|(?:creds|credentials|log ?in|sign in) .*[/:])|账号|帐号",
        _near_password,
        (
            "Use «{p}» as the password.",
            "Log in with admin / «{p}» and tell me",
            "Passwords are hashed with argon2id, not SHA-256.",
        ),
    ),
)
