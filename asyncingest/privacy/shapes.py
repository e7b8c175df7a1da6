"""Judge a value by its looks: a stand-in, a word, a password or a random token."""

import functools
from operator import add

from asyncingest.privacy.rule import regex
from asyncingest.privacy.vocabulary import COMMON_PAIRS, CREDENTIAL, ORDINARY

UUID = r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"

_STAND_IN = r"""(?sx)
    \\*\$[({\[].* | \\*\$(?:[A-Z_][A-Z0-9_]*+|[a-z_][A-Za-z_]*+\d?|\d|(?i:env):\w++)(?:[-.\[:/].*)?
  | .{0,200}(?:\$\{|\{\{|\#\{|<(?:REDACTED|PRIVATE)_).*
  | \{[A-Za-z_][\w.\[\]'"()]*+\}? | (?>\{\w*+\}\W?)++
  | <[^<>]*+>.{0,3} | <[A-Za-z_%=-]++ | <<.* | \[[A-Za-z_ -]++\]? | %\w++% | %(?:\(\w++\))?[a-z]
  | [-\w]{0,16}?(?:\*{3,}+|[•●]++|\.{3}|…|[xX]{3,}+(?>[-_.][xX]++)*+)\w{0,4} | [\W_]*+
  | (?i:(?:[a-z]{2,4}[-_]){0,2}(?:your|<your|insert|replace|paste|enter)[-_ ]?[a-z_ -]*+>?)
  | (?i:[a-z_ -]{1,40}[-_ ]here | redacted | null | none | nil | undefined | true | false | n/a)
  | (?:op|vault|env|file|ssm|secretsmanager|arn):.* | ENC[\[(].* | !!?[A-Za-z]++ | [:@*&][a-z_]++
"""

# Versions, quantities, files and code. No version counts 1, 2, 3, but many passwords do.
_TECHNICAL = r"""(?xi)
    (?:sha|md|aes|rsa|des|utf|base|argon|pbkdf|hs|rs|es|ps|ed|oauth|tls|ssl|http|ipv|u?int|float
     |pkcs|rfc|iso|cve|scram|hmac|ntlm|wpa|win|fido|log|python|py|node|java|php|gpt|pg|postgres
     |macos|ios|android|iterm|chrome|firefox|safari|office|django|vue|mysql|ubuntu|debian|centos
     |arm|amd|bip|sqlite|ora|chacha|secp|curve|er)
    (?:-?(?:sha|md|aes|gcm|cbc|oaep))?[-_#v]?(?!123)\d{1,5}(?:[-_.a-z]\w{0,12}){0,3}
  | [iklvux][-_]?(?!123)\d{1,5}(?:[a-z]|(?:alpha|beta|rc)\d?)?(?:[-_.]\w{0,12}){0,3}
  | \d++(?>[-.:/,+TZx]\d++)*+(?:-[a-z]{1,10}|%|\+)? | (?:\d{1,2}|\d++[-.:/,Tx][\d.:-]++)[a-z]{1,10}
  | (?!123)\d++(?:[a-z]{1,3}|(?:bit|byte|char|token|day|line|time|min|sec)s?)
  | [\w./-]{1,200}\.(?:[a-z]{1,5}|properties)(?>:\d++)*+ | \w++://.* | [-~./\\].* | \#\d++
  | .{0,100}[(\[{<=].* | (?>[A-Za-z_]++\d?\.)++[A-Za-z_]++\d? | (?-i:[A-Z]{2,10})-\d++
  | (?>[a-z_]{2,}+\.){3,}+\w++
  | [\w.+-]++@[\w-]++(?>\.\w++)++ | [a-z]++(?>[-_/][a-z]++\d?)++(?:-\d)?
"""

# How people and their password managers make up a secret.
_CHOSEN = r"""(?x)
    (?=.*\d) [\w.-]++ (?:[!@\#$%^&*]++[\w.-]*+){1,4}            # Otter#42, p@ssw0rd
  | [A-Z][a-z]{3,}+ [_.]? \d{3,}+                               # Otter2024
  | (?=.*[a-z]) (?=.*[A-Z]) (?![\w-]*[A-Za-z][a-z]{3}) [\w-]*\d-?[A-Za-z][\w-]*+ # Xk7-mQ2-vB9
  | (?![0-9a-f]++\Z) [A-Za-z]*+ (?>\d[A-Za-z]{2,}+){2,}+ [\w-]*+                 # 1qaz2wsx
  | [A-Za-z]\d[A-Za-z]{2,}+\d[A-Za-z][\w-]*+                    # s3cr3t
"""

# No sign to speak of; or a variable, a template, a call, an escape or markup.
_SIGNS_IN_ORDER = r"""(?x)
    [\w./+:-]*+=*+ | .*(?:<REDACTED|<PRIVATE|://).*
  | \$?[{(]++[\w.:-]++[})]++.? | [$%]\w++%? | <[\w-]++>
  | [&*]?[\w.:]++(?>\([\w.,]*+\)|\[[\w.,:-]*+\]|<[\w,]++>|\.\w++)++
  | .*\*\*.* | .*</\w.* | .*\\[nrt].*
  | .*&(?:quot|amp|lt|gt);.* | .*\]\]>.*
"""
_PIECE = r"(?<![A-Za-z0-9])(?!(?:[0-9a-f]{4,}+|[0-9A-F]{4,}+)(?![A-Za-z0-9]))[A-Za-z0-9]++"


def parts(identifier: str) -> list[str]:
    """Split ``DB_password`` or ``accessKeyID`` into lower-case words."""
    return [word.lower() for word in regex("[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(identifier)]


def is_stand_in(value: str) -> bool:
    """Tell a variable, a template or a mask from a value."""
    return bool(regex(_STAND_IN).fullmatch(value))


def is_ordinary(value: str, *, by_ending: bool = True) -> bool:
    """Tell whether *value* is a word of prose, a type, or a variable that holds a credential.

    :param by_ending: also take unknown words that end like participles, adverbs and the like
    """
    if not regex(r"[A-Za-z_][A-Za-z_'/-]*+[?!:]?").fullmatch(value):
        return False
    names = parts(value) or ["none"]
    last = names[-1]
    if last in CREDENTIAL:
        return "-" not in value and names[0] not in ("my", "super", "top", "very", "test")
    ending = "[a-z]{2,14}(?:ed|ing|(?<!f)ly|[ai]ble|[st]ions?|ments?|ive|ity)"
    is_word = _is_known(last) or bool(by_ending and regex(ending).fullmatch(last))
    if len(names) > 1 and "-" in value:
        return is_word and len(names) == 2
    return is_word or "'" in value or (len(names) > 1 and value.isupper())


def _is_known(word: str) -> bool:
    stem = regex(r"(?:s|ed|ing|ly)\Z").sub("", word)
    return any(
        form in ORDINARY or form in CREDENTIAL for form in (word, stem, stem + "e", stem[:-1])
    )


def looks_like_password(value: str) -> bool:
    """Tell whether *value* mixes letters with digits or signs, as no word or term does."""
    mixed = (
        6 <= len(value) <= 200
        and regex("[A-Za-z]").search(value)
        and regex(r"\d|[A-Za-z][!@#$%^&*+]+[A-Za-z]").search(value)
        and not regex(_TECHNICAL).fullmatch(value)
    )
    return bool(mixed or looks_random(value, shortest=10)) and not is_stand_in(value)


def looks_chosen(value: str) -> bool:
    """Tell a password that needs little context: no name, term or version is written this way."""
    return bool(regex(_CHOSEN).fullmatch(value)) and looks_like_password(value)


def is_pronounceable(word: str) -> bool:
    return _common_pairs(word) * 2 >= len(word) - 1


def is_identifier(value: str) -> bool:
    """Tell a name with a version in it, like `S3Client` or `parserV2`."""
    is_name = regex(r"[A-Za-z_]+\d[A-Z_]?[A-Za-z_]{4,}|\w+[a-z]V\d").fullmatch(value)
    return bool(is_name) and not looks_random(value, shortest=8)


def looks_generated(value: str) -> bool:
    """Tell a jumble of letters and signs, as a password manager makes, from code with signs."""
    if not 8 <= len(value) <= 200 or regex(_SIGNS_IN_ORDER).fullmatch(value):
        return False
    classes = sum(bool(regex(kind).search(value)) for kind in ("[a-z]", "[A-Z]", r"\d"))
    in_words = sum(
        len(word)
        for word in regex("[A-Z]?[a-z]{2,}|[A-Z]{3,}").findall(value)
        if _common_pairs(word) >= len(word) - 1 - len(word) // 6
    )
    return classes >= 2 and in_words * 3 < len(value)


def looks_like_key(value: str) -> bool:
    """Tell whether *value* is random enough to be a key, if a name suggests that it is one."""
    hexadecimal = regex(rf"(?:[\w-]{{1,24}}[-_:.])?(?:{UUID}|[0-9a-fA-F]{{16,}}+)").fullmatch(value)
    return bool(hexadecimal) or looks_random(value, shortest=14)


def looks_random(value: str, shortest: int) -> bool:
    """Tell whether too few neighbouring characters are those of words and numbers.

    Hexadecimal pieces count for nothing, as they are mostly hashes and ids.
    """
    if len(value) < shortest or "abcdefghijklmnopqrstuvwxyz" in value:
        return False
    pieces = regex(_PIECE).findall(value, 0, 400)
    size = sum(map(len, pieces))
    if size < shortest - 3:
        return False
    natural, enough = 0, 0.6 * (size - len(pieces))
    for word in regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(" ".join(pieces)):
        if word.isdigit():
            natural += len(word) - 1
        elif len(word) > 1:
            common = _common_pairs(word)
            # The step into a real word, as in camelCase, is natural too.
            natural += common + (2 < common == len(word) - 1)
        if natural >= enough:
            return False
    return True


@functools.lru_cache(maxsize=1024)
def _common_pairs(word: str) -> int:
    lower = word.lower()
    return sum(map(COMMON_PAIRS.__contains__, map(add, lower, lower[1:])))
