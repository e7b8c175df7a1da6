"""Read the value that follows a credential's name, and decide whether it is the credential."""

import re
from enum import Enum, auto

from asyncingest.privacy.names import Kind
from asyncingest.privacy.placeholders import PASSWORD, TOKEN
from asyncingest.privacy.rule import QUOTES, UNQUOTED, UNSPACED, WIDE, Span, narrow, preceded, regex
from asyncingest.privacy.shapes import (
    is_identifier,
    is_ordinary,
    is_stand_in,
    looks_chosen,
    looks_generated,
    looks_like_key,
    looks_like_password,
    parts,
)
from asyncingest.privacy.vocabulary import CODE, CREDENTIAL, GRAMMAR, ORDINARY


class Setting(Enum):
    """Where a value stands, which tells what else it could be."""

    LITERAL = auto()
    """In quotes, an env file, a flag or a URL: only a stand-in."""
    FIELD = auto()
    """After `name:` or `name =`: a type, a variable or the start of a sentence."""
    PROSE = auto()
    """In a sentence: any word."""
    NEARBY = auto()
    """Merely close to the name: anything."""


_OPENING_QUOTE = r"""(?x)
    (?:[bruf@NL]|r\#|\$(?=')|(?:%[qQ]|qq?)(?=[({]))?
    (\"{3} | '{3} | \\{0,7}["'] | ` | [“‘「『«【] | (?<=[qQ])[({])
"""
_CLOSING_QUOTES = dict(zip("“‘「『«【({", "”’」』»】)}", strict=True))
_SHORTEST_SALT = 32
_LONGEST_QUOTED = 4096
_LONGEST_BARE = 600  # Each name in a long word reads this far. `random_token` takes any rest.
_INNER = narrow(QUOTES + "\\<&;,|")
# A value ends at a space, a closing quote or tag, an escaped line break, or the next field.
_BARE = rf"""(?x)\$\{{[^{{}}\n]{{1,200}}\}} | (?>
    {_INNER}++ | ["'](?=[A-Za-z0-9]) | \\(?![nrt"'\s]|\\++[nr"']|\Z) | <(?![/A-Z]|br)
  | [&;,|](?![\w.\ -]{{1,40}}=|\w{{1,40}}[:|]|[\s"'&|{{]|\\++["'])
)++"""
_JUMBLE = rf"""(\\*+["'`])?({UNQUOTED}{{8,200}}+)(?(1)["'`]|(?!["'`]\w))"""
_CLAUSE_END = rf"\s*+\Z|[.,;)\r\n]|{WIDE}| (?:and|but|for|on|if|now)\b| ++[|│]"
_SCHEME = (
    r"(?i:bearer|basic|(?:[a-z]{2,9}-)?(?:token|key)|apikey|bot|negotiate|ntlm|ssws|splunk|jwt"
    r"|oauth|dpop)[ +]++"
)
# What follows most names in a sentence. It never looks the part, and is quick to see.
_PLAIN_WORD = rf"(?!{_SCHEME})[A-Za-z][a-z]{{0,8}}+[.,]?(?:\s|\Z)"
_EXPRESSION = r"""(?x)
    [&*!@(]*[A-Za-z_$][A-Za-z_$]*+\d{0,3}[A-Za-z_]*+
    (?: (?>(?:[?!]?\.|::|->)[A-Za-z_$]\w*+)++ (?:!?[(\[<].*|[!?])?
      | !?[(\[<] (?:[^\d].*|\d{1,3}\W.*)? )
  | [\w.]++\((?:[a-z_)].*)? | [\[{(|>=].* | /[^/]*+/[a-z]?
"""
_CODE_NAME = (
    r"[a-z]++(?>_[a-z]++)++(?<!secret)(?<!value)|[\w.]*?(?:[a-z\d]Key|[a-z]Token)(?>[A-Z][a-z]*+)*+"
)
_LOCATION = (
    r"(?:https?://|\.{1,2}/|~/|[A-Z]:\\|/[a-z.]++/|/Users/).*|[\w./-]+\.(?:json|pem|txt|key|ya?ml)"
)


def secret_at(text: str, position: int, kind: Kind, setting: Setting) -> Span | None:
    """Return the span of the value at *position*, if it is a secret."""
    if not text[position : position + 1].strip():
        return None
    if (setting is Setting.NEARBY or not kind.sure) and regex(_PLAIN_WORD).match(text, position):
        return None
    if (kind.sure or kind.placeholder == PASSWORD) and (jumble := generated_at(text, position)):
        return *jumble, kind.placeholder
    quoted = _quoted(text, position)
    start, end = quoted or _bare(text, position)
    if kind.placeholder != PASSWORD and (scheme := regex(_SCHEME).match(text, start)):
        inside = quoted and scheme.end() < end
        start, end = (scheme.end(), end) if inside else _bare(text, scheme.end())
    value = text[start:end]
    if default := regex(r"\$\{(?!input:|env:|config:)\w++:[-=]?([^{}?$]++)\}").fullmatch(value):
        start, end, value = start + default.start(1), end - 1, default[1]
    elif regex(r"\{\w*\d\d[^{}]*\}").fullmatch(value) and looks_like_password(value[1:-1]):
        start, end, value = start + 1, end - 1, value[1:-1]  # ODBC quotes with braces.
    if len(value) < 2 or is_stand_in(value) or regex(_LOCATION).fullmatch(value):
        return None
    if not kind.sure or setting is Setting.NEARBY:
        secret = _looks_the_part(value, kind) or _is_chosen(value, kind, setting)
    elif quoted:
        secret = _is_quoted_secret(value, kind, setting, in_code=text[start - 1] == "`")
    elif (
        kind.placeholder == PASSWORD
        and setting is not Setting.PROSE
        and (phrase := _passphrase_end(text, start))
    ):
        secret, end = True, phrase
    else:
        secret = _is_bare_secret(value, text[end : end + 12], kind, setting)
    return (start, end, kind.placeholder) if secret else None


def generated_at(text: str, position: int) -> tuple[int, int] | None:
    """Return the span of a jumble of letters and signs, in which no sign ends the value."""
    if not (found := regex(_JUMBLE).match(text, position)):
        return None
    value = found[2].rstrip("\\" if found[1] else ".,;?\\")
    if not found[1] and (
        next_field := regex(r"[&;,](?:X-[\w-]|[A-Za-z][a-z_])[\w-]*+=|&[a-z]=\w++(?:&|\Z)").search(
            value
        )
    ):
        value = value[: next_field.start()]
    if not found[1] and value.endswith((")", "}", "]")) and not regex(r"[({\[]").search(value):
        value = value.rstrip(")}]")
    start = found.start(2)
    return (start, start + len(value)) if looks_generated(value) else None


def _quoted(text: str, position: int) -> tuple[int, int] | None:
    opening = regex(_OPENING_QUOTE).match(text, position)
    if not opening:
        return None
    quote, start = _CLOSING_QUOTES.get(opening[1], opening[1]), opening.end()
    if (
        regex(r"""\s*+(?:\+ |[,;)]\s|\)|\.\s?\$|<<|%\s|\Z)|\s\+|\n""").match(text, start)
        and len(quote) < 3
    ):
        return start, start  # It closes a string, as in `input("Password: ")`.
    escaped = quote.count("\\") * 2 + 1
    closer = re.escape(quote)
    inner = r"[\s\S]" if quote in ('"""', "'''") else r"[^\n]"
    body = rf"((?>\\{{{escaped}}}[\\\"']|''(?=\w)|{inner})*?){closer}(?!'\w)"
    if closed := regex(body).match(text, start, start + _LONGEST_QUOTED):
        return closed.span(1)
    return _bare(text, start)


def _bare(text: str, start: int) -> tuple[int, int]:
    found = regex(_BARE).match(text, start, start + _LONGEST_BARE)
    value = found[0].rstrip(".,;:?") if found and not found[0].endswith("...") else ""
    if value.endswith("**") and preceded(text, start, r"\*\*[^*]*", reach=80):
        value = value[:-2]
    value = value.removesuffix("]]>")
    for opening, closing in ("()", "{}", "[]", "()", "<>"):
        if value.endswith(closing) and opening not in value:
            value = value.rstrip(closing + ".,;/")
    return start, start + len(value)


def _passphrase_end(text: str, start: int) -> int:
    """Return the end of a line of unrelated words, or 0."""
    found = regex(r"[a-z]{3,12}(?: [a-z]{3,12}){2,23}(?=[ \t]*(?:\r?\n|\Z))").match(text, start)
    if not found:
        return 0
    phrase = found[0].split()
    common = sum(word in GRAMMAR for word in phrase) * 3 + sum(map(is_ordinary, phrase))
    return found.end() if common * 2 <= len(phrase) else 0


def _looks_the_part(value: str, kind: Kind) -> bool:
    if not value.isascii():
        return False
    if " " in value:
        return len(value) >= _SHORTEST_SALT and looks_generated(value.replace(" ", ""))
    if kind.placeholder == PASSWORD:
        return looks_like_password(value) or (kind.sure and value.isdigit() and len(value) >= 6)
    if (
        kind.placeholder == TOKEN
        and (login := regex(r"[\w.@-]++[:/](.*\d.*)").fullmatch(value))
        and (looks_like_password(login[1]) and not regex(r"[0-9a-f-]++|.*/.*").fullmatch(login[1]))
    ):
        return True
    return looks_like_key(value) and not regex(_EXPRESSION).fullmatch(value)


def _is_chosen(value: str, kind: Kind, setting: Setting) -> bool:
    """Tell a secret that a person made up, where a generated one is more usual."""
    if setting is Setting.LITERAL and regex(r"[a-z]{4,}+\d{2,}+").fullmatch(value):
        return looks_like_password(value)
    return (kind.sure or setting in (Setting.LITERAL, Setting.FIELD)) and looks_chosen(value)


def _is_quoted_secret(value: str, kind: Kind, setting: Setting, *, in_code: bool) -> bool:
    if not value.isascii() and regex(f"[{UNSPACED}]").search(value):
        return bool(regex(r"\d{3}|[A-Za-z]\d").search(value))
    if " " in value.strip():
        # A label or a message names the field, or is a sentence about it.
        names = parts(value)
        if not CREDENTIAL.isdisjoint(names) and names[0] not in ("my", "super", "top"):
            return any(map(looks_like_password, value.split()))
        if kind.placeholder == PASSWORD and setting is Setting.LITERAL:
            return True
        unusual = sum(not is_ordinary(word) for word in value.split())
        if kind.placeholder != PASSWORD and setting is Setting.PROSE:
            return False
        return unusual * 3 > len(value.split()) and not (in_code and regex("[-=$(]").search(value))
    if in_code or setting is Setting.PROSE:
        bare_setting = Setting.FIELD if kind.placeholder == PASSWORD else setting
        return _is_bare_secret(value, "", kind, bare_setting)
    return _is_literal_secret(value, kind)


def _is_literal_secret(value: str, kind: Kind) -> bool:
    if regex("[A-Z]++(?>_[A-Z]++)*+").fullmatch(value) and is_ordinary(value):
        return False  # The name of a variable.
    if kind.placeholder == PASSWORD:
        return value.lower() not in ORDINARY and value != "Password"
    return len(value) > 2 and value.lower() not in ORDINARY and not _is_count(value)


def _is_bare_secret(value: str, after: str, kind: Kind, setting: Setting) -> bool:
    is_password = kind.placeholder == PASSWORD
    if is_password and _is_dotted_password(value):
        return True
    if regex(_EXPRESSION).fullmatch(value) and not looks_like_key(value.partition("(")[0]):
        return False
    if setting is Setting.LITERAL:
        return _is_literal_secret(value, kind)
    if regex(r"[\d,.+-]++[a-zA-Z%]{0,2}").fullmatch(value):
        unit = regex(r" ?(?:char|bit|byte|digit|token|sec|day|位|个)").match(after)
        return not unit and len(value) >= (4 if is_password else 8) and value.isalnum()
    if not is_password and (
        regex(_CODE_NAME).fullmatch(value) or (setting is Setting.PROSE and is_identifier(value))
    ):
        return False
    if looks_like_password(value) or looks_like_key(value):
        return True
    if (
        is_ordinary(value, by_ending=not is_password or setting is Setting.PROSE)
        or len(value) < 4
        or regex(r"&.*|-.*|[ui]\d++|[A-Z]\w*\d\w*Array").fullmatch(value)
    ):
        return False
    has_digit = bool(regex(r"\d").search(value))
    if setting is Setting.PROSE:
        ends_clause = regex(_CLAUSE_END).match(after)
        return (
            is_password and bool(ends_clause) and not regex(r"(?i)argon|sha|md5|base").match(value)
        )
    if has_digit:
        return True
    if regex(
        r"\)| ?=| \|(?:\|| None| null| undefined)| (?:or|if|as|\+) |[,;]\s*+(?:\Z|\n)| ?\}"
    ).match(after):
        return False  # Code goes on.
    if is_password:
        return not regex(r"[a-z]++ (?!and|but|for|on|user)[a-z]").match(value.lower() + after)
    return not regex(r"(?>[A-Z][a-z]++)++").fullmatch(value) and not regex(r" [\w/]|,").match(after)


def _is_dotted_password(value: str) -> bool:
    """Tell `hello.world1` from `form.password1`."""
    if not regex(r"[A-Za-z]++(?>\.[A-Za-z]++)++\d++").fullmatch(value):
        return False
    return (CODE | CREDENTIAL).isdisjoint(parts(value))


def _is_count(value: str) -> bool:
    return value.isdigit() and len(value) < 6
