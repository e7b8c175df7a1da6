"""Who and where: repositories, mail addresses, accounts and private hosts."""

import re
from collections.abc import Iterator

from asyncingest.privacy.placeholders import EMAIL, HOST, REPOSITORY
from asyncingest.privacy.rule import START, WORD, Rule, Span, matches, preceded, regex, words
from asyncingest.privacy.shapes import looks_like_key

_LETTER = r"\w\xc0-\u024f"
_USER = rf"{START}(?<!\\)[{_LETTER}][{_LETTER}.+%'-]*+"
_DOMAIN = rf"@([{_LETTER}-]++(?>\.[{_LETTER}-]++)*+)"
_MAIL_DOMAIN = r".*\.(?!png|jpe?g|svg|webp|service|socket|timer)[A-Za-z]{2,}"
# What follows the @ of a package, an image, an action or a Java object.
_VERSION = r"""(?x)
    v?\d[\w.-]*+ | [0-9a-f]{6,}+ | sha\d++ | [\w.-]*\.(?:service|socket|timer|png|jpe?g|svg|webp|T)
  | (?:latest|next|beta|alpha|canary|rc|stable|nightly|main|master|develop|dev|lts|edge|experimental
     |insiders|legacy|release|HEAD|head|workspace|npm|file|link|version|tag|ref|git|https?|tcp|unix|k|K|.)
    (?:[-.]v?\d[\w.]*+)?
"""
_BEFORE_UNIT = (
    r"systemctl (?:--user )?(?:(?:re)?start|stop|status|reload|(?:en|dis)able)(?: --now)? "
    r"|journalctl (?>-\w++ )*?-\w*u "
)


def _emails(text: str, start: int, end: int) -> Iterator[Span]:
    for domain in regex(_DOMAIN).finditer(text, start, end):
        at = domain.start()
        reach = at - max(text.rfind(" ", max(at - 100, 0), at), at - 100)
        user = preceded(text, at, _USER, reach)
        if user and user[0] != "git" and _is_account(user, domain):
            yield user.start(), domain.end(), EMAIL


def _is_account(user: re.Match[str], domain: re.Match[str]) -> bool:
    text, host = user.string, domain[1]
    if not regex(r"\d{1,3}(?:\.\d{1,3}){3}").fullmatch(host):
        if regex(r"v?\d++\.\d").match(host):
            return False
        if not regex(_MAIL_DOMAIN).fullmatch(host) and (
            preceded(text, user.start(), r"[\w-]/", reach=2)
            or preceded(text, user.start(), _BEFORE_UNIT)
            or text.startswith("(", domain.end())
            or regex(_VERSION).fullmatch(host)
        ):
            return False
    # A URL's password, or a key in its place, is another rule's.
    if text.endswith("://", 0, user.start()) and looks_like_key(user[0]):
        return False
    return not preceded(text, user.start(), r"://[^\s/]*:\S*", reach=200)


_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_NETWORKS = r"192\.168|172\.(?:1[6-9]|2\d|3[01])|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7])"
_IPV4 = rf"(?:(?:10|127)\.{_OCTET}|{_NETWORKS})\.{_OCTET}\.{_OCTET}(?!\d|\.\d)"
_IPV6 = (
    r"(?i:f[cd][0-9a-f]{2}|fe[89ab][0-9a-f]):(?:[0-9a-fA-F]{0,4}:){1,6}[0-9a-fA-F]{0,4}(?:%\w++)?"
)
_BEFORE_VERSION = r"\d\.|(?i:version)[\"' :=]*|[a-z]==|(?:Chrom\w+|Edg\w?|OPR|CriOS)/"


def _is_address(found: re.Match[str]) -> bool:
    text, start = found.string, found.start()
    if found[0] == "::1":
        is_slice = preceded(text, start, r"[\w\])]\[(?:[^\[\]]*, ?)?", reach=20)
        return not is_slice and not preceded(text, start, r"[\w:>]", reach=1)
    if ":" in found[0]:
        return "::" in found[0] or found[0].count(":") == 7
    return not preceded(text, start, _BEFORE_VERSION, reach=12)


def _localhosts(text: str, start: int, end: int) -> Iterator[Span]:
    for found in regex("(?:localhost|Localhost|LOCALHOST)(?![A-Za-z0-9])").finditer(
        text, start, end
    ):
        first = found.start()
        if text.endswith(".", 0, first) and (labels := preceded(text, first, r"(?:[a-z0-9-]+\.)+")):
            yield labels.start(), found.end(), HOST
        elif regex(START).match(text, first):
            yield first, found.end(), HOST


_SUFFIXES = r"internal|local|lan|corp|intranet|localdomain|home\.arpa|ts\.net"
_PRIVATE_NAME = (
    rf"(?<![\w.-])(?:(?<=\\)[nrt])?((?:[\w-]{{1,63}}+\.){{1,8}}(?i:{_SUFFIXES})"
    r"(?:(?:\.[\w-]++){0,2}\.(?:com|net|org|io|cn|dev|co|de)\b)?)(?![A-Za-z0-9_(-]|\.\w)"
)
_FROM = r"(?<![^\n`])[ \t]*+from "
# `.local` and `.internal` also end the names of files, attributes and packages.
_NOT_HOSTS = words("""
    android androidx app args bashrc browser cfg chrome com compose conf config ctx data datetime
    docker-compose dockerfile env envrc ext fail2ban flags gitconfig io item jail java javax jdk
    kotlin makefile module net node obj opt options opts org package params props rc res result
    scala scope self settings spec specifier state storage sun this thread threading type vimrc
    window zshrc
""") - {"app"}


def _is_host(found: re.Match[str]) -> bool:
    text, name = found.string, found[1]
    if preceded(text, found.start(1), r"//|@|(?i:host\w*\W{1,4}|ping |ssh )", reach=14):
        return True
    if regex(r":\d{2}").match(text, found.end()):
        return True
    if text.startswith(" import ", found.end()) and preceded(text, found.start(1), _FROM):
        return False
    labels = name.lower().split(".")
    if len(labels[0]) == 1 or preceded(text, found.start(1), r"(?:import|package) "):
        return False
    is_code = labels[0] in _NOT_HOSTS or regex(r" = |\[").match(text, found.end())
    is_member = regex(r"[A-Z][a-z]++(?>[A-Z][a-z]++)*+\.(?:[A-Z]|internal|local)").match(name)
    return (
        not is_code
        and not (is_member and name[-1].isupper())
        and not regex(r".*\.[A-Z][a-z]++").fullmatch(name)
    )


RULES = (
    Rule(
        "repository",
        WORD + "git@",
        matches(
            START
            + r"(?:(?:git\+)?ssh://git@[\w.-]++(?::\d++)?/|git@[\w.-]++:)[\w~/](?>\.?[\w~/-])*+",
            REPOSITORY,
        ),
        ("git clone «git@github.com:team/shop.git».", "«ssh://git@example.com:2222/team/shop.git»"),
    ),
    Rule(
        "email",
        r"[\w+\x{c0}-\x{24f}-]@[\w\x{c0}-\x{24f}]",
        _emails,
        (
            "请发给«marta.k+ci@mail.example.co.uk»谢谢",
            "ssh «deploy@buildbox»",
            "react@18.2.0 actions/checkout@main @types/node@latest logo@2x.png",
        ),
    ),
    Rule(
        "private_address",
        (WORD + r"(?:(?:10|127|192|172|100)\.\d+\.\d+\.\d|(?i:f[cde][0-9a-f]{2}):)", "::1"),
        matches(rf"{START}(?:{_IPV4}|{_IPV6})|::1(?![\w:])", HOST, _is_address),
        (
            "http://«192.168.4.20»:8080 and «fe80::1c2:33ff:fe44:5%en0» and [«::1»]:80",
            "version 10.2.3.4, 8.8.8.8, 172.32.0.1, items[::1]",
        ),
    ),
    Rule(
        "localhost",
        WORD + "(?:localhost|Localhost|LOCALHOST)(?:[^A-Z\n]|(?m:$))",
        _localhosts,
        ("open http://«localhost»:5173", "isLocalhost()"),
    ),
    Rule(
        "private_host",
        rf"\w\.(?i:{_SUFFIXES})\b",
        matches(_PRIVATE_NAME, HOST, _is_host),
        (
            "cannot reach «billing.eu.internal».",
            "https://«wiki.corp.example.com»/start",
            ".env.local, settings.local.json, threading.local(), import jdk.internal",
        ),
    ),
)
