"""Secrets that the name before them gives away: in settings, code, headers, flags and prose."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import groupby
from string import ascii_letters, digits

from asyncingest.privacy.names import (
    COUNTING,
    FOREIGN_PASSWORD_WORDS,
    OTHER_WORDS,
    PASSWORD_WORDS,
    SHORT_STEMS,
    STEMS,
    Kind,
    is_about,
    is_harmless,
    kind_of,
)
from asyncingest.privacy.placeholders import PASSWORD, TOKEN
from asyncingest.privacy.rule import WORD, Rule, Span, preceded, regex
from asyncingest.privacy.shapes import (
    UUID,
    is_ordinary,
)
from asyncingest.privacy.values import Setting, generated_at, secret_at

# Spelling out each case lets `re` skip to a possible first letter, which (?i) would not.
_SPELLINGS = sorted(
    form + ("(?![a-z])" if stem in SHORT_STEMS else "")
    for stem in STEMS | SHORT_STEMS
    for form in (stem, stem.title(), stem.upper())
)
_STEM = "|".join(
    [
        *(
            f"{initial}(?:{'|'.join(form[1:] for form in forms)})"
            for initial, forms in groupby(_SPELLINGS, key=lambda form: form[0])
        ),
        FOREIGN_PASSWORD_WORDS,
        OTHER_WORDS,
    ]
)
_NAME = rf"""(?x)
    (?:(?i:api|access|secret|private|license|signing|master|encryption|seed|recovery|pass)
       \ (?=(?i:key|phrase)))?
    [\w-]{{2,}}+(?:ña)?
  | {PASSWORD_WORDS}|{OTHER_WORDS}
"""
# So many names without a value, so close together, are no text that anyone wrote. Each is slow to
# judge, so the rest of their line goes unread and is replaced.
_CROWD, _CROWD_LENGTH = 64, 768
_MOST_MEMBERS = 24
_NAME_CHARACTERS = ascii_letters + digits + "_-"
_CLOSE = r"""[\\"'`*\]】」]{0,9}+(?:[ ]?[(（][^()（）\n]{1,30}[)）]\**+(?=[ ]?[:：]))?"""
_LINE_BREAK = r"[ \t]*+(?:\r?\n|\\n)[ \t]*+"
_QUOTE = r"""(?=[bruf@]?\\{0,7}["'])"""
_CJK_LINK = r" ?[^\x00-\u303f\uff00-\uffef]{0,8}?(?:是|为|為|成|就用|用|设置|填|は|는|은)[ :：]*+"

_WRAPPER = r"(?:new )?[\w.:\[\]]{0,30}(?i:str|string|secret|byte|from|some|of)\("
_VALUE_KEY = r'\\?"?(?i:(?:parameter)?value|content|default)\\?"? *+[:=] *+'
_ATTRIBUTES = r"""(?: \w{1,20}="[^"\n]{0,40}"){0,3}?"""
_PAIR_LENGTH = 160
_REVERSED_PAIR = (
    r'(?:[{-] ?|<\w++ )"?value"? ?[:=] ?([^\s,]++),?\s++"?(?:name|key)"? ?[:=] ?"?[\w.:]{0,40}\Z'
)
_ELEMENT = (
    r"""(?:"[^<>\n]{0,80}>\s{0,40}<value>|"""
    r"""</key>\s{0,40}<string>|</name>\s{0,40}<value>|(?: [^<>\n]{1,80}|["'])?>\s{0,40})"""
    r"(?:<!\[CDATA\[)?(?=[^<\n]{1,2000}+\s{0,40}</)"
)
_LONE_WORD = r"(?:```\w*+\s++|- )?(?=\S{1,400}+(?<!:)[ \t]*+(?:\r?\n|\Z))"
_REST_OF_HEADING = r"(?:(?: is)? ?[:：=]?|(?:(?: [\w']++){1,5}|[^\x00-\x7f]{1,8})[:：])"
_ASSIGNMENT = (
    r"[ \t]*+(?:=>|:=|<-|\?=|=(?!=)|:(?!:)|[：＝])"
    r"""(?:\*\*(?!\*)|(?:\*|__?) )?[ \t\u3000]*+(?:\*\*(?=\w)|\[(?=["']))?"""
)
_RELATING = "for|of|on|to|in|from|I|we|you|that"
_FILLER = "now|still|just|currently|simply|actually|always|(?:set|reset|changed) to"
_VERB = (
    rf"(?: (?:{_RELATING})(?: [\w'@.`-]++){{1,5}}?)?"
    r"(?:(?:(?<=')s| (?:is|was|are|be|to|as|becomes?|will be|should be|ist|lautet|es|est|é))"
    rf"(?> (?:{_FILLER}))*+:?"
    r"| has been \w++ to|:| [-–—]| ?(?:->|→)) \**+"
)

_BEFORE_OTHER_PASS = f"(?i:{'|'.join(sorted(COUNTING))}|tests|checks) "
_PARSED = "(?i:expected|unrecognized|illegal) "
_DIRECTIVE = r"requirepass|masterauth|(?:bind|root)pw|[A-Z_]+_PASSWORD"
_DECLARATION = (
    r"\b(?:ENV|define|setx?|set -g?x|setenv|(?:login|user|username) (?!and |or )\S+(?: and)?) "
)

# What ties a name to its value, each with an example. The first that leads to a secret decides.
_LINKS = (
    # password: str = "x", char password[] = x
    (
        rf"\??(?:: ?[&\w\[\]<>|.' ]{{2,30}}?| (?:As )?\w{{2,12}} )= ?{_QUOTE}|\[\d*\] ?= ?",
        Setting.FIELD,
    ),
    # secret = []byte("x")
    (rf"{_CLOSE} ?:?[:=] ?{_WRAPPER}{_QUOTE}", Setting.FIELD),
    # env.SECRET || "x"
    (rf"{_CLOSE}\)? ?(?:\|\|=?|\?\?=?|\?:|or|, ?default ?=) ?{_QUOTE}", Setting.LITERAL),
    # password == "x"
    (rf"{_CLOSE} ?[!=]==? ?{_QUOTE}", Setting.PROSE),
    # variable "password" { default = "x" }
    (rf'" \{{[^{{}}]{{0,200}}?\bdefault *+= *+{_QUOTE}', Setting.LITERAL),
    # name="password" value="x"
    (rf"{_CLOSE},?{_ATTRIBUTES}(?:{_LINE_BREAK}| *+){_VALUE_KEY}", Setting.FIELD),
    # <password>x</password>
    (_ELEMENT, Setting.LITERAL),
    # password = <<EOT, password: |
    (rf"{_CLOSE} ?[:：=]\**+(?: [>|][+-]?| ?\\| ?<<[-~]?\w++){_LINE_BREAK}", Setting.FIELD),
    # password: !!str x
    (rf"{_CLOSE}: (?:!!\w++ |![a-z_]++ (?=[\"']))", Setting.LITERAL),
    # credentials = ("admin", "x")
    (rf"""{_CLOSE} ?[:=] ?[(\[]["'][\w.@-]++["'], ?{_QUOTE}""", Setting.NEARBY),
    # A heading, with x alone on a line below.
    (rf"{_CLOSE}{_REST_OF_HEADING}\**+(?:{_LINE_BREAK}){{1,2}}{_LONE_WORD}", Setting.NEARBY),
    # password: x
    (_CLOSE + _ASSIGNMENT, Setting.FIELD),
    # ("password", "x")
    (rf"""\\*+["'], ?{_QUOTE}(?!.[a-z]++\d[a-z]++\W)""", Setting.NEARBY),
    # | password | x |
    (rf"{_CLOSE} *+[|│] *+(?=[a-z]++ *+[|│])", Setting.PROSE),
    (rf"{_CLOSE} *+[|│] *+|\t++", Setting.NEARBY),
    # 密码改成x
    (_CLOSE + _CJK_LINK, Setting.PROSE),
    # the password for the VPN is x
    (_CLOSE + _VERB, Setting.PROSE),
    # password "x"
    (r"""[ ]++(?=["'])|[ ]*+(?=[“「])""", Setting.PROSE),
    # password x, 密码x
    (r"\**+[ ]++(?![A-Za-z_-]{2,30}=[^\s=])\(?|（|(?<![ -~])", Setting.NEARBY),
)


def _named_values(text: str, start: int, end: int) -> Iterator[Span]:
    idle: deque[int] = deque(maxlen=_CROWD)
    while name := _next_name(text, start, end):
        start = name.end()
        label = name[0][1:] if text[name.start() - 1 : name.start() + 1] == r"\n" else name[0]
        if not (kind := kind_of(label.removesuffix("ña")[-80:])):
            continue
        if span := _value_of(name, kind):
            start = max(start, span[1])  # A value may come before its name.
            if not _is_session_id(label, text[span[0] : span[1]]):
                yield span
            while span := _next_item(text, start, kind):
                start = span[1]
                yield span
            continue
        yield from _members(text, start, kind, is_plural=label.endswith(("s", "S")))
        if not text.startswith(('"', "'", "\\"), start):  # Data, and quick to judge.
            idle.append(start)
        if len(idle) == _CROWD and idle[-1] - idle[0] < _CROWD_LENGTH:
            yield idle[0], end, TOKEN
            return


def _members(text: str, position: int, kind: Kind, *, is_plural: bool) -> Iterator[Span]:
    """Find the values of a mapping whose name says what they are: `secrets`, or `token` by host."""
    opening = regex(r"""["']?(?: ?[:=] ?\{\s{0,40}|:(\r?\n ++))""").match(text, position)
    if not opening:
        return
    divider = r"[^\r\n]{0,400}+(\r?\n ++)" if opening[1] else r"[^,{}\n]{0,400}+,\s{0,40}()"
    position = opening.end()
    for _ in range(_MOST_MEMBERS):
        if not (member := regex(r"""["']?([\w.-]{1,60}+)["']?: ?""").match(text, position)):
            return
        if not is_plural and "." not in member[1]:
            return
        if not is_about(member[1]) and (
            span := secret_at(text, member.end(), kind._replace(sure=False), Setting.FIELD)
        ):
            yield span
        following = regex(divider).match(text, member.end())
        if not following or following[1] != (opening[1] or ""):
            return
        position = following.end()


def _next_name(text: str, start: int, end: int) -> re.Match[str] | None:
    if not (stem := regex(_STEM).search(text, start, end)):
        return None
    before = text[max(start, stem.start() - 80) : stem.start()] if stem[0].isascii() else ""
    first = stem.start() - (len(before) - len(before.rstrip(_NAME_CHARACTERS)))
    if before.endswith(" "):  # As in "API key".
        previous = first - 1 - (len(before) - 1 - len(before[:-1].rstrip(ascii_letters)))
        if (name := regex(_NAME).match(text, previous, end)) and name.end() > first:
            return name
    return regex(_NAME).match(text, first, end)


def _next_item(text: str, position: int, kind: Kind) -> Span | None:
    """Find the next key in a list of them."""
    comma = regex(r"""["']?(?:,\s{0,40}|\r?\n *+- )(?=["']?[\w+/.-]++=*+["']?(?![:\w"']))""")
    found = comma.match(text, position)
    return found and secret_at(
        text, found.end(), Kind(kind.placeholder, sure=False), Setting.NEARBY
    )


def _value_of(name: re.Match[str], kind: Kind) -> Span | None:
    text, end = name.string, name.end()
    if name[0].lower().endswith("cookie") and regex(r"\W{1,9}[\w.-]++=").match(text, end):
        return None  # The cookie rule keeps each cookie's name.
    if text.startswith((":", "}"), end) and preceded(
        text, name.start(), r"[\w~]/\.?|\$\{?|\{", reach=3
    ):
        if not regex(r": |:[-=]|:\w").match(text, end):
            return None  # A file, or a variable that is being read.
        if text[name.start() - 2 : name.start()] == "${":
            return secret_at(text, end + 1 + (text[end + 1] in "-="), kind, Setting.FIELD)
    if text.startswith(":", end) and text.endswith("://", 0, name.start()):
        return None  # A URL's user, whose password another rule ends at the host.
    if name[0] == "pass" and preceded(text, name.start(), _BEFORE_OTHER_PASS, reach=8):
        return None
    if text.endswith("[", 0, name.start()) and regex(r"\] = [a-z_]++(?![^\s;])").match(text, end):
        return None  # A variable as an index.
    if name[0][0].isupper() and text.endswith(("type ", "enum "), 0, name.start()):
        return None
    if name[0] == "key" and is_harmless(text[max(name.start() - 16, 0) : name.start()]):
        return None
    if name[0] == "token" and preceded(text, name.start(), _PARSED, reach=13):
        kind = kind._replace(sure=False)
    if kind == Kind(PASSWORD, sure=False) and _is_login_detail(name):
        kind = Kind(PASSWORD, sure=True)
    elif name[0] in ("PASS", "pass") and regex(r": (?:Test|\S++ \()").match(text, end):
        return None  # A test's verdict.
    if direct := _direct_link(name):
        return secret_at(text, direct[0], kind, direct[1])
    for pattern, setting in _LINKS:
        if link := regex(pattern).match(text, end):
            in_doubt = _is_handed_on(name, link, kind)
            if span := secret_at(text, link.end(), kind, Setting.NEARBY if in_doubt else setting):
                return span
    return _value_before(name, kind)


def _value_before(name: re.Match[str], kind: Kind) -> Span | None:
    """Find the value of `value="x" name="password"`."""
    text, start = name.string, name.start()
    if "value" not in text[max(start - _PAIR_LENGTH, 0) : start]:
        return None
    pair = regex(_REVERSED_PAIR).search(text, max(start - _PAIR_LENGTH, 0), start)
    return pair and secret_at(text, pair.start(1), kind, Setting.FIELD)


def _is_handed_on(name: re.Match[str], link: re.Match[str], kind: Kind) -> bool:
    """Tell "send the token to x" and "enter a password to x" from "set the token to x"."""
    if kind.placeholder == PASSWORD:
        asker = r"(?i:enter|need|require)s? (?:an? |the |your )?"
        return link[0] == " to " and bool(preceded(name.string, name.start(), asker, reach=14))
    setter = r"(?i:set|chang|updat|rotat|switch).*"
    return link[0].endswith((" to ", " as ")) and not (
        regex(setter).search(link[0]) or preceded(name.string, name.start(), setter, reach=30)
    )


def _direct_link(name: re.Match[str]) -> tuple[int, Setting] | None:
    """Find where the value starts in the syntaxes that leave little doubt about it."""
    text, (start, end) = name.string, name.span()
    is_flag = name[0].startswith("-") and not name[0].startswith("--no-")
    is_operator = regex(r"=[=>\s]").match(text, end)
    if is_operator and name[0].isupper() and generated_at(text, end + 1):
        return end + 1, Setting.LITERAL
    if text.startswith("=", end) and not is_operator:
        in_call = regex(r"=[A-Za-z_]++(?:[,)]|\Z)").match(text, end) and not name[0].isupper()
        if is_flag or text[start - 1 : start] in ("?", "&", ";") or not in_call:
            is_literal = name[0].isupper() or not _repeats(name)
            return end + 1, Setting.LITERAL if is_literal else Setting.FIELD
    elif is_flag and (gap := regex(r" ++(?![-|>&])").match(text, end)):
        word = regex(r"[a-z]++(?= [a-z])").match(text, gap.end())
        return gap.end(), Setting.PROSE if word and is_ordinary(word[0]) else Setting.LITERAL
    elif call := regex(rf"\( ?{_QUOTE}").match(text, end):
        is_method = text.endswith(".", 0, start) and not regex(
            "get|has|is|del|rem|clear|read"
        ).match(name[0])
        named = regex(rf"""["'][\w.-]++["'], ?{_QUOTE}|["'][\w.-]++["'],""").match(text, call.end())
        if named and name[0].lower().endswith(("cookie", "credentials")):
            return named.end(), Setting.NEARBY  # The first argument is a name.
        if is_method or regex(r"(?i)(?:set|with|use)_?[a-z]").match(name[0]):
            return call.end(), Setting.LITERAL
    elif (pair := regex(rf"""["'], ?(?:default ?= ?)?{_QUOTE}""").match(text, end)) and preceded(
        text, start, r"""(?i:define|env|get|put|set|add|append)\w*\(["'][\w.]*"""
    ):
        return pair.end(), Setting.LITERAL
    elif (gap := regex(r"[ \t]++(?=\S++[ \t]*+(?:\r?\n|\Z)|\w++[.,] )").match(text, end)) and (
        (regex(_DIRECTIVE).fullmatch(name[0])) or preceded(text, start, _DECLARATION)
    ):
        return gap.end(), Setting.FIELD
    return None


def _repeats(name: re.Match[str]) -> bool:
    """Tell `password=db_password`, which passes a variable on."""
    value = regex(r"=([A-Za-z_]++)(?![\w!@#-])").match(name.string, name.end())
    return bool(value and is_ordinary(value[1]) and value[1] != "secret")


def _is_login_detail(name: re.Match[str]) -> bool:
    """Tell a PIN, or the `pass` that goes with a user name, from those words' other senses."""
    text, (start, end) = name.string, name.span()
    if name[0].lower().endswith("pin"):
        return bool(
            regex(r"(?: code|码)?(?: is|是|为)?[\"' :=：]*+\d{4,8}\b(?!\.\d)").match(text, end)
        )
    user = regex(r"(?i:user|login|email)\w*+\W?[:=]").search(text, max(start - 80, 0), start)
    return name[0].lower() == "pass" and bool(user)


def _is_session_id(name: str, value: str) -> bool:
    """An agent's session is no login session."""
    is_session = regex(r"(?i)sess(?!.*(?:token|secret))").search(name)
    return bool(is_session and regex(rf"{UUID}|\Ases_").search(value))


_TELLING = (
    "(?i:pass(?:e|phrase|code)?|pwd?|psk|token|secrets?|keys?|cred(?:s|entials?)?|auth|authorization"
    r"|cookie|jwt|bearer|mnemonic|phrase|contrase[nñ]a|senha|kennwort)(?:[_A-Z0-9-][\w-]*)?"
)
_AFTER_TELLING = "|".join(
    (
        r"""[\\"'`*\]]*[ \t]*(?:[:=：＝|│\t]|<-|->|→|\?=)""",
        r"""\(["']|\\?["'],|, value|["'] (?:\w+=|\{)""",
        r"""["']?>[^<\n]*(?:</|(?m:$))|</|\[\d*\] ?=""",
        r"""["'\])]* (?:\?\?|or ["'])""",
    )
)
_HINTING = (
    r"(?i:sess(?:ion)?(?:[_-]?id)?|sid|sig|signature|pat|salt|pepper|[cx]srf|otp|hmac|tokens)"
)
_LONG_VALUE = r"""[\\"']* ?[:=] ?[\\"'\[]*[\w%+/.:-]{12}"""
# In a sentence a name mostly goes on with plain words, and of secrets only a password can be one.
_NO_WORD = r"[a-z]*[^ a-z.,\n]|[a-z]+[.,]\S|[a-z]{10}"
_JUMBLED = (
    r"(?:[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z]{2}|[A-Z]{2}[a-z])\S{6}|\d{6}|[A-Za-z0-9]{16}"
    r"|[A-Za-z]\d\d+(?:[^\w\n]|(?m:$))|[A-Za-z][!@#$%&*]\d| is \S*\d"
)
_IN_SENTENCE = "|".join(
    (
        r" ?[\x{4e00}-\x{9fff}]*[是为為改设成用填「（“]|'s ",
        r""" +(?:["']|\([^)\n]*\)\**:|\S*(?:\d|[a-z][A-Z]{2})|(?:As )?\w+ = ["'])""",
        rf" (?:is|was)(?: (?:{_FILLER}))*(?: ?(?m:$)|[^ a-z\n]| (?:{_NO_WORD}))",
        rf" (?:{_RELATING}|should|will|has|as|are|becomes|[-–—]|!==?) [^\n.,;(]*(?:{_JUMBLED})",
    )
)
_NAME_TRIGGERS = (
    f"{_TELLING}(?:{_AFTER_TELLING})",
    _HINTING + _LONG_VALUE,
    f"{WORD}(?i:[as]k){_LONG_VALUE}",
    r"""_SALT(?:["'],|=)|PAT\** ?[:：=]""",
    r"(?i:passw|requirepass|masterauth|pin(?: code|码)?(?: is|是|为)?[\"' :=：]*\d{4})",
    f"{PASSWORD_WORDS}|{OTHER_WORDS}",
    f"{WORD}(?i:contrase[nñ]a|senha|kennwort|mot de passe) ",
    "(?:(?i:token|secret|key|auth|jwt|cookie|cred(?:ential)?s|psk|pwd?|phrase|mnemonic)|Pass|_PASS|PAT)"
    rf"[`*]*(?:{_IN_SENTENCE}|\r?(?m:$))",
    "(?:(?i:phrase|mnemonic|pwd?|psk)|Pass)`? (?:is|was)",
    f"{WORD}(?i:pass)[`*]*(?:{_IN_SENTENCE}| is| was)",
    r"(?:-|store|key)(?i:token|secret|key|pass|pwd?|auth|credentials?) +[^\s-]",
    r"_(?:TOKEN|SECRET|KEY|PASS|PWD) +\S",
)

RULES = (
    Rule(
        "named_secret",
        _NAME_TRIGGERS,
        _named_values,
        (
            "DB_PASSWORD=«{p}»\nDB_PORT=5432",
            "password: «swordfish»",
            'passphrase = "«correct horse battery staple»"',
            '{"accessToken": "«{h32}»", "expiresIn": 3600}',
            '"{\\"client_secret\\":\\"«{h32}»\\"}"',
            '<add key="ApiKey" value="«{h32}»" />',
            "- name: DB_PASSWORD\n  value: «{p}»",
            "secrets:\n  billing: «{h32}»\n  owner_id: {uuid}",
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
)
