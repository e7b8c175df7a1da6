"""Private keys, and random-looking tokens of shapes that no rule names."""

import re
from collections.abc import Iterator

from asyncingest.privacy.labels import is_called_secret
from asyncingest.privacy.placeholders import TOKEN
from asyncingest.privacy.rule import Rule, Span, preceded, regex, words
from asyncingest.privacy.shapes import (
    UUID,
    is_ordinary,
    is_pronounceable,
    looks_like_key,
    looks_random,
    parts,
)

_ARMOUR = r"-{4,5} ?%s [A-Z0-9 ]{0,30}(?:PRIVATE|SECRET|Static) (?:KEY|key)[A-Z0-9 ]{0,10}-{4,5}"
_BEGIN, _END = _ARMOUR % "BEGIN", _ARMOUR % "END"
_WHOLE_BODY = rf"(?:[^-]++|(?!-{{3}} ?BEGIN )-)*?{_END}"
_SHORTEST_TAIL, _LONGEST_KEY = 16, 16_384
# What stands between a key's lines when it is quoted, escaped, commented out or numbered.
_BREAK = r"""(?:\\++[nr]|[\s"'`,>#|→\\]|[+-](?=\s)|//(?=\s)|\d{1,4}(?=[\s→]))"""
_CUT_BODY = rf"""(?x)
    (?>(?>{_BREAK})*+(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*+)*+
    (?>(?>{_BREAK})*+[A-Za-z0-9+/=]{{16,}}+)++
    (?:(?:\r?\n|\\++n)[ \t]*+(?![A-Z]?[a-z]++(?![\w+/=]))[A-Za-z0-9+/=]++(?![^\r\n"'\\.…]))?
"""


def _private_keys(text: str, start: int, end: int) -> Iterator[Span]:
    while begin := regex(_BEGIN).search(text, start, end):
        start = begin.end()
        body = regex(_WHOLE_BODY).match(text, start, start + _LONGEST_KEY)
        # A sentence that names both armour lines holds no key.
        if not body or regex(r"[`'\"]?,? [a-z]++ [a-z `'\"]*+-").match(body[0]):
            body = regex(_CUT_BODY).match(text, start)
        if body:
            start = body.end()
            yield begin.start(), start, TOKEN


def _key_tails(text: str, start: int, end: int) -> Iterator[Span]:
    """Find the last lines of a key whose start was cut off."""
    armour = regex(_END).match(text, start, end)
    first = start
    while armour and (line := _line_before(text, first)):
        first = line.start()
    if armour and start - first > _SHORTEST_TAIL:
        yield first, armour.end(), TOKEN


def _line_before(text: str, start: int) -> re.Match[str] | None:
    previous = text.rfind("\n", 0, max(start - 1, 0)) + 1
    line = r"(?:[A-Za-z0-9+/=]{16,}+\r?\n|[A-Za-z0-9+/=]++\r?\n(?=-))"
    found = regex(line).match(text, previous)
    return found if found and found.end() == start else None


def _putty_keys(text: str, start: int, end: int) -> Iterator[Span]:
    heading = regex(r"Private-Lines: \d++\s*+\Z").search(text, start, end)
    if heading and (body := regex(r"\n((?>\s*+[\w+/=]++(?=\r?\n|\Z))++)").match(text, end)):
        yield *body.span(1), TOKEN


_SHORTEST_UNCALLED = 20  # A shorter one is a token only if the words around it say so.
_RUN = r"[\w+/-]{16,}+={0,2}"
_BETWEEN_RUNS = r"(?>[\w+/-]{0,15}+[^\w+/-]++)*+"  # Quicker than a search, which tries each letter.
_PREFIX = "(?:[A-Za-z][A-Za-z0-9]{0,11}[_-]){0,3}"
_PREFIXED_HEX = rf"({_PREFIX}?)(?:(?:[0-9a-f]{{16}}_)?[0-9a-f]{{26,}}+(?:[_-]\w++)?|({UUID}))"
# Straight after a vendor's mark; or after a name, as Chinese needs no space before the value.
_MARKED_HEX = r"""(?x)
    (?:(?i:token|secret|(?:api)?key)|[A-Z]{2,4}) [0-9a-f]{24,}(?<!\d{24})
  | (?![0-9a-f]++\Z) [a-z]{2,5} [0-9a-f]{32}
"""
# Short words, numbers and short hashes, as in names of files, branches and builds.
_WORDS = r"""(?x)(?>[/_-]*+
    (?: [a-z]{1,15}+(?>[A-Z][a-z]{2,12}+)*+ | (?>[A-Z][a-z]{2,12}+)++ | [A-Z]{1,12}+
      | \d++[TZ]?\d*+ | [0-9a-f]{4,12}+ )(?![^/_-])
)++[/_-]*"""
_ID_PREFIXES = words("""
    acct agent asst backup bafy batch build cache call ch chatcmpl chunk cmpl commit compl container
    conv cus doc dpl event evt fc file ftjob gen id image img in index item job layer main md msg
    node order org part pi pm price prj prod proj prt req request resp rev rs run ses sess session
    seti sha si snapshot span srvtoolu step sub task team thread tmp tool toolu tooluse trace turn
    tx txn user vs ws
""")
_TELLING_PREFIXES = words("access api key live pat secret sk test tok token")
_MOST_PARTS = 3
_ID_SHAPES = (
    r"01[0-9A-HJKMNP-TV-Z]{24}|c[a-z0-9]{24}|Qm\w{44}|baf[a-z2-7]{50,}|0x[0-9a-fA-F]+|sha\d+-.*"
    r"|_?_Z[NLST\d]\w*"
)
_PUBLIC_LABEL = r"""(?x:
    (?: (?i:\b(?:id|uid|guid|ulid|etag|nonce|cursor|cid|rev|revision|version|commit|pod|pub))
      | [a-z](?:Ids?|ID)|(?i:[_-]ids?|sha-?\d*|md5|hash|sum|digest|integrity|fingerprint|address)
      | (?i:(?:public|pub|idempotency|cache)[ _-]?key|(?:page|next|continuation)_?token|cursor)
    ) (?:\ is|\ was)?[\s"'`\\*:=(\[-]*
  | base64, | W/\\?" | h1: | ssh-(?:rsa|dss|ed25519)\s | nistp\d+\s
)"""
_KEY_ID = r"(?i:access[ _-]?key[ _-]?id)\W*"
_SECRET_URL = (
    r"(?i)hook|token|secret|key|invite|reset|verif|confirm|magic|auth|rpc|infura|alchemy|/v\d/\Z"
    r"|api\.[\w.-]++/\Z"
)
_CODE_URL = r"/(?:commits?|blob|tree|compare|pull|issues|runs)/|[?#]"
_PUBLIC_PARAMETER = (
    r"(?i)(?:id|state|nonce|challenge|cursor|page_?token|hash|list|ref|after|\b[a-z]{1,2})\Z|utm_"
)


def _runs(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    while (gap := regex(_BETWEEN_RUNS).match(text, start, end)) and (
        run := regex(_RUN).match(text, gap.end(), end)
    ):
        start = run.end()
        if len(run[0]) >= _SHORTEST_UNCALLED or (run[0].isalnum() and not run[0].isalpha()):
            yield run


def _random_tokens(text: str, start: int, end: int) -> Iterator[Span]:
    for run in _runs(text, start, end):
        # The end of an escape or of a colour code is no part of the token.
        escape = regex(r"(?<=\\)[nrt]|(?<=[\[;])\d{1,3}m").match(text, run.start())
        first = escape.end() if escape else run.start()
        value = text[first : run.end()]
        if value.startswith(("/Users/", "/var/folders/")):
            continue  # The path rule takes all of it.
        if regex(_WORDS).fullmatch(value) and not regex(UUID).fullmatch(value[-36:]):
            continue
        word = max(text.rfind(" ", max(first - 300, 0), first), first - 300, 0)
        if text.find("//", word, first + 2) >= 0 and (
            url := preceded(text, first + 2, r"//[^\s\"'<>]*", reach=300)
        ):
            yield from _in_url(text, url.start(), run)
        elif len(value) < _SHORTEST_UNCALLED or _is_base64(value):
            if _is_token(text, first, run.end()):
                yield _widened(text, first, run.end())
        else:
            for piece in regex(r"[\w+-]{20,}+={0,2}").finditer(text, first, run.end()):
                if _is_token(text, *piece.span()):
                    yield _widened(text, *piece.span())


def _widened(text: str, start: int, end: int) -> Span:
    """Take in the shorter parts that a dot or the like joins to a token."""

    def belongs(part: str) -> bool:
        return looks_random(part, shortest=6) or bool(regex("[0-9a-f]{8,}").fullmatch(part))

    for _ in range(_MOST_PARTS):
        if (part := preceded(text, start, r"(?<![\w-])([\w-]++)[.:~|!]")) and belongs(part[1]):
            start = part.start()
        if (part := regex(r"[.:~|]([\w+/]++==?|[\w-]++)").match(text, end)) and belongs(part[1]):
            end = part.end()
    return start, end, TOKEN


def _is_base64(value: str) -> bool:
    """Tell a value whose slashes are its own from a path."""
    return (
        "/" in value
        and not regex(r"[_-]|(?:\A|/)[a-z]{3,}/[a-z]{3,}/|\A/?[a-z]{4,}/").search(value[:80])
        and looks_random(value, shortest=20)
    ) or value.startswith("sha")


def _in_url(text: str, url_start: int, run: re.Match[str]) -> Iterator[Span]:
    """Public URLs are full of ids, so one must hint at a secret."""
    for piece in regex(r"[\w-]{20,}+").finditer(text, *run.span()):
        url = text[max(url_start, piece.start() - 300) : piece.start()]
        if parameter := regex(r"[?&#]([\w.-]++)=\Z").search(url):
            secret = not regex(_PUBLIC_PARAMETER).search(parameter[1]) and looks_random(
                piece[0], 20
            )
        else:
            hinted = regex(_SECRET_URL).search(url) and not regex(_CODE_URL).search(url)
            secret = bool(hinted) and looks_like_key(piece[0]) and not regex(UUID).search(piece[0])
        if secret:
            yield *piece.span(), TOKEN


def _is_token(text: str, start: int, end: int) -> bool:
    value = text[start:end]
    if value[0] == value[-1] == "_":  # Markdown's emphasis.
        value = value.strip("_")
    hexadecimal = regex(_PREFIXED_HEX).fullmatch(value)
    prefix = hexadecimal or regex(f"({_PREFIX})").match(value)
    names = parts(prefix[1]) if prefix else []
    if regex(_MARKED_HEX).fullmatch(value):
        secret = True
    elif regex(rf"(?:0x)?[0-9a-fA-F]++|{UUID}").fullmatch(value):
        secret = is_called_secret(text, start, end)
    elif len(value) < _SHORTEST_UNCALLED:
        secret = looks_like_key(value) and is_called_secret(text, start, end)
    elif names and hexadecimal:
        # After a word it is that thing's hash or id. After a made-up prefix it is a vendor's token.
        secret = not _TELLING_PREFIXES.isdisjoint(names) or _is_made_up(hexadecimal)
    else:
        longest = max(value.replace("_", "-").split("-"), key=len)
        # Words and short hashes joined by dashes name pods, branches and builds.
        joined = value.islower() and len(longest) < 16
        shortest = _SHORTEST_UNCALLED if _TELLING_PREFIXES.isdisjoint(names) else 14
        secret = not joined and any(looks_random(part, shortest) for part in {value, longest})
        secret = secret and not regex(_ID_SHAPES).fullmatch(value)
    return (
        secret
        and not (names and names[0] in _ID_PREFIXES and _TELLING_PREFIXES.isdisjoint(names))
        and not regex(r"\.[a-z]{2,5}\b(?!\.?[\w-]{6})|\(").match(text, end)
        and not (preceded(text, start, _PUBLIC_LABEL) and not preceded(text, start, _KEY_ID))
        and not _is_in_certificate(text, start)
    )


def _is_made_up(prefixed: re.Match[str]) -> bool:
    prefix, uuid = prefixed.groups()
    last = regex("[_-]").split(prefix)[-2]
    if uuid:  # Ids have all sorts of prefixes, such as `pvc-`.
        return len(last) > 3 and last.isalpha() and not is_pronounceable(last)
    return not is_ordinary(last) or last.endswith("ly")  # As many vendors' names do.


def _is_in_certificate(text: str, position: int) -> bool:
    begin = text.rfind("-----BEGIN ", max(position - 4096, 0), position)
    public = r"-----BEGIN [A-Z ]*?(?:CERTIFICATE|PUBLIC)[A-Z ]*+-----(?>\s++[\w+/]{64})*+\s*+"
    return begin >= 0 and bool(regex(public).fullmatch(text, begin, position))


RULES = (
    Rule(
        "private_key",
        "-- ?BEGIN ",
        _private_keys,
        (
            "«{begin}RSA PRIVATE KEY-----\n{b64}\n{b20}\n{end}RSA PRIVATE KEY-----»\nIt fails.",
            "«{begin}OPENSSH PRIVATE KEY-----\n{b70}\n{b70}»\n\nIt was cut off.",
            '"«{begin}PRIVATE KEY-----\\n{b64}\\n{b64}»',
            "It starts with {begin}PRIVATE KEY----- and ends with {end}PRIVATE KEY-----.",
            "{begin}CERTIFICATE-----\n{b64}\n{b64}\n{end}CERTIFICATE-----",
        ),
    ),
    Rule(
        "private_key",
        "-- ?END ",
        _key_tails,
        ("The rest:\n«{b64}\n{b6}==\n{end}RSA PRIVATE KEY-----»",),
        whole_line=True,
    ),
    Rule(
        "private_key",
        "Private-Lines: ",
        _putty_keys,
        ("Private-Lines: 2\n«{b64}\n{b12}»\nPrivate-MAC: 0",),
    ),
    Rule(
        "random_token",
        # Runs in one case, UUIDs, and the steps between cases and digits that words lack. Counting
        # every lower-case run instead would multiply the scanner's states.
        r"(?:[a-z]\d|\d[a-z]|[jqz][bcdfghjkmnpqvwxz])[a-z0-9]{6}|[A-Z0-9]{18}"
        r"|-[0-9a-f]{4}-[0-9a-f]{4}-"
        r"|(?:[a-z]\d+[A-Z]|[A-Z]\d+[A-Z]?[a-z]|[A-Z][a-z]\d+[a-z]|[a-z][A-Z]{2,3}[a-z0-9]"
        r"|[A-Z][a-z][A-Z]{2}|[a-z][A-Z]\d+[A-Z]|\d[A-Z]+[a-z]+\d|[A-Z][a-z][A-Z][a-z][A-Z0-9]"
        r"|\d[a-z][A-Z])[\w+/-]",
        _random_tokens,
        (
            "I pasted «{a40}» there",
            "«acme_live_{h32}»",
            "the token we made for the bot, «{a32}», and the key from before: «{h32}»",
            "The old token expired, so I made another: «{h32}»",
            "The token endpoint failed, and the request was {uuid}",
            "https://eth.example.io/v2/«{a32}»",
            "commit {h40}, message msg_01{a22}, request_id={a24}",
            "https://docs.example.com/document/d/{u44}/edit",
            "useIsomorphicLayoutEffect2 in api-7d9f8b6c5d-x2k4p",
        ),
    ),
)
