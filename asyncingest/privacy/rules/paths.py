"""Absolute paths, told from routes, slash commands, regular expressions and relative paths."""

from collections.abc import Iterator

from asyncingest.privacy.placeholders import PATH
from asyncingest.privacy.rule import (
    PUNCTUATION,
    UNSPACED,
    WORD,
    Rule,
    Span,
    matches,
    preceded,
    regex,
    words,
)
from asyncingest.privacy.vocabulary import GRAMMAR

NAME = "path"

_ROOTS = words("""
    Applications Library System Users Volumes bin boot builds c code cygdrive d data dev etc export
    gpfs home homes lib lib64 lustre media mnt nas net nfs nix opt private proc repo root run sbin
    scratch sdcard snap srv storage sys tmp usr var volume1 work workdir workspace workspaces www
""")
_ROUTE_WORDS = words("""
    .well-known _next about account actuator admin api assets auth blog callback cart chat checkout
    css dashboard debug docs en graphql health help images img internal js login logout me new oauth
    oauth2 order product profile public r rest search settings signin signup static status user
    webhook wiki wp-admin wp-json ws zh zh-cn
""")
# The same on every machine, and part of how commands are written.
_UNIVERSAL = r"/dev/(?:null|zero|u?random|std\w++|tty)|(?:/usr)?/bin/(?:env|(?:ba|z)?sh)"
_BEFORE_ROUTE = r"""(?x:
    \b(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)(?:[ `|*]+|["'],\ ?["'])
  | (?:href|action|to|Route\ path)=["']
  | (?: (?:app|router|axios|client|http)\.(?:get|post|put|patch|delete|use)
      | route | fetch | (?<![\w.])path | Mapping | (?<![a-z])url | navigate | redirect )\(["'`]
)"""
# `@/` is a JavaScript project's own root, but also how curl and agents are handed a file.
_ALIAS = r"""(?x)
    (?:components|composables|features|hooks|layouts|lib|pages|store|styles|types|utils)
    (?>/[\w-]++)++(?:\.(?:[jt]sx?|vue|svelte|s?css))?
"""
_IMPORT = r"""(?:(?:\}|import \w++) from |(?:import|require|mock)\()["']@"""
_BEFORE_FILE = (
    r"\b(?:cd|ls|cat|rm|cp|mv|mkdir|chmod|chown|mount|WORKDIR|(?i:cwd|dir|directory|folder))"
    r"\W{1,4}(?:-\w+ )?"
)

# Files whose names people write with spaces.
_DOCUMENTS = (
    "pdf|docx?|xlsx?|pptx?|od[pst]|rtf|key|pages|numbers|epub|csv|png|jpe?g|gif|heic|mov|mp[34]"
    "|wav|zip|dmg"
)

_CHARACTER = rf"""[^\s/\\"'`<>|*?:;,()\[\]{{}}=&{PUNCTUATION}]"""
_SEGMENT = rf"""(?:{_CHARACTER}|\\ |\((?>{_CHARACTER})++\)|\[[\w.]++\]|'(?=\w))"""
_POSIX = rf"(?>/++(?>{_SEGMENT}|\*(?!\*)|\*\*(?=/))*+)++"
_WINDOWS = rf"(?>[\\/]++(?>{_CHARACTER}|\((?>{_CHARACTER})++\)|'(?=\w)|\*(?=\.))*+)++"
# Each form is named by a group that follows its first character, which keeps the search fast.
_OPENING = r"""(?xm)[/~\\:](?:
    (?<=/)(?=[^\s/])(?P<root>
        (?<![\w./~*)\]}<\\%$+^-]/) | (?<=\\[nt]/|\*\*/|:-/) | (?<=\s-[ILovfC]/) | (?<=^[-+]/))
  | (?<=~)(?<![\w~/.]~)(?P<home>(?:[a-z][\w-]*+)?)(?=/[^\s/]|\\\w)
  | (?<=:)(?P<drive>(?<=(?<![A-Za-z0-9%])[A-Za-z]:)|(?<=\\n[A-Z]:))(?=\\++[^\s\\"']|/[^\s/])
  | (?<=:)(?P<url>(?<=file:)(?=/{1,4}\w)|(?<=smb:|afp:|nfs:)(?=//\w)
        | (?<=sqlite:)(?=////)|(?<=unix:)(?=///))
  | (?<=\\)(?<![\w\\:]\\)(?P<share>)
        (?=\\(?:\\\\)?(?:\?\\|(?![xu][0-9a-f]{2})[\w.$-]{2,}+\\++(?:[\w$]|[^\x00-\xff]){2}))
)"""
# Most paths are of this kind: ASCII, under a telling root, and with no doubt about their end.
# One that heads a file's content is left to the rules, as its name may say what that content is.
_PLAIN = r"""(?x)%s(?<![^\s`"'(\[].) %s /[\w./@+-]++(?<!\.)
    (?: (?:\#L\d++)?(?=[`)]) | (?=:\d|["'](?![\w:]))
      | (?<=/Screenshot)\ [\d-]++\ at\ [\d.]++png(?=')  # As macOS pastes one.
      | (?:(?<=\.\w\w)|(?<=\.\w{3})|(?<=\.\w{4})|(?<=\.jsonl)|(?<=/))
        (?=\Z|\s(?![\w-]{16}|\S++\Z))
      | (?=\ (?:&&|\|\||[|>])\ |\Z) )
"""
# `re` skips to one literal several times faster than to either of two.
_PLAIN_FORMS = {
    "/": _PLAIN % ("/", r"(?:Users|home(?=/\w++/\w++/)|tmp|var/\w++)"),
    "~": _PLAIN % ("~", ""),
}


def replace_plain(text: str) -> tuple[str, int]:
    """Replace, in one call, the paths that need no care. They are most of all redactions."""
    total = 0
    for first, pattern in _PLAIN_FORMS.items():
        if first in text:
            text, count = regex(pattern).subn(PATH, text)
            total += count
    return text, total


def _paths(text: str, start: int, end: int) -> Iterator[Span]:
    while opening := regex(_OPENING).search(text, start, end):
        form, first = opening.lastgroup, opening.start()
        windows = form in ("drive", "share") or text.startswith("~\\", first)
        body_start = first if form in ("root", "share") else opening.end()
        body = regex(_WINDOWS if windows else _POSIX).match(text, body_start, end)
        start = body.end() if body else opening.end()
        first += {"drive": -1, "url": 1}.get(str(form), 0)
        if form == "root" and not _is_file_path(text, first, start):
            continue
        if form == "drive" and regex(r"[a-z]:\\[nrtsdw](?![A-Za-z]*+\\)").match(text, first):
            continue  # An escape after a one-letter name.
        start = _path_end(text, first, start, end, windows)
        yield first, start, PATH


def _is_file_path(text: str, start: int, end: int) -> bool:
    path = _without_sentence(text[start:end].rstrip(".!"))
    segments = path.strip("/").split("/")
    if len(segments) < 2 or segments[0] == "api":
        return False
    if regex(_UNIVERSAL).fullmatch(path) or preceded(text, start, r"#! ?|<PRIVATE_HOST>", reach=14):
        return False
    root = segments[0]
    if root == "Users":
        return True
    if preceded(text, start, _BEFORE_ROUTE, reach=24):
        return False
    if text.endswith("@", 0, start) and (
        regex(_ALIAS).fullmatch(path, 1)
        or (root not in _ROOTS - {"data"} and preceded(text, start, _IMPORT))
    ):
        return False
    if root in _ROOTS:
        return len(root) > 1 or len(segments) > 2
    if not regex(r"[\w.-]{2,}").fullmatch(root) or regex(r"[$^+]|/[gimsuy]{1,3}\Z").search(path):
        return False
    is_file = regex(r"\w\.(?!html?|php|aspx?|ico)[A-Za-z]\w{0,7}\Z").search(path)
    before = text[start - 1 : start]
    if not is_file and (before == ">" or (before > "~" and regex(f"[{UNSPACED}]").match(before))):
        return False
    if preceded(text, start, _BEFORE_FILE, reach=24):
        return True
    if root in _ROUTE_WORDS or any(
        regex(r"api|v\d++(?:beta\d?)?").fullmatch(s) for s in segments[:2]
    ):
        return False
    has_parameter = regex(r"/[:{<]|\?\w").match(text, end - 1) or regex(
        r"/(?:\d++|\[\w++\])(?:/|\Z)"
    ).search(path)
    is_route = has_parameter or root.endswith("s") or not _ROUTE_WORDS.isdisjoint(segments)
    return bool(is_file) or root == "app" or (len(segments) > 2 and not is_route)


def _path_end(text: str, start: int, end: int, line_end: int, windows: bool) -> int:
    """Take in the rest of a path that has spaces, and give back the sentence that follows one."""
    quote = text[start - 1 : start]
    if quote in ('"', "'", "`") and text.startswith(" ", end):
        rest = regex(rf"(?: (?![-/~])(?>[^\s\"'`|&;<>:=$]|'(?=\w))++){{1,12}}?(?={quote})")
        closed = rest.match(text, end, line_end)
        if closed and (quote != "`" or "/" in closed[0]) and not _has_extension(text, end):
            return closed.end() - closed[0].endswith("\\")
    spaced = False
    while (
        text.startswith(" ", end)
        and not _has_extension(text, end)
        and (more := _continuation(text, end, line_end, windows, spaced))
    ):
        end, spaced = more, True
    path = _without_sentence(text[start:end])
    return start + len(path.rstrip(".!\\" if text.startswith('"', end) else ".!$#"))


def _without_sentence(path: str) -> str:
    """Chinese runs on after a path without a space."""
    if path.isascii():
        return path
    tail = regex(rf"(?<=[\w/\\])[{UNSPACED}][^/\\.]*+\Z").search(path, max(len(path) - 300, 0))
    if tail and path[tail.start() - 1] not in "/\\":
        path = path[: tail.start()]
    elif tail := regex(rf"\.[A-Za-z0-9]{{1,8}}([{UNSPACED}][^/\\]*+)\Z").search(
        path, max(len(path) - 300, 0)
    ):
        path = path[: tail.start(1)]
    return path


def _has_extension(text: str, end: int) -> bool:
    return bool(preceded(text, end, r"\w\.\w{1,5}|[./\\!]", reach=7))


def _continuation(text: str, end: int, line_end: int, windows: bool, spaced: bool) -> int:
    """Return the end of the words after *end* that still belong to the path, or 0."""
    word = rf" (?:(?>{_SEGMENT}){{1,60}}+|&)"
    divider = r"(?=\\[^\s\"]|/\S)" if windows else "(?=/)"
    more = regex(rf"((?:{word}){{1,4}}){divider}{_WINDOWS if windows else _POSIX}").match(
        text, end, line_end
    )
    if more:
        added = more[1].split()
        titled = all(not word[0].islower() for word in added) and added[0] not in (
            "I",
            "TCP",
            "HTTP",
        )
        plain = GRAMMAR.isdisjoint(added) and not regex(r"[-~.$]|src\Z").match(added[-1])
        alone = len(added) == 1 or text[more.end(1)] == "\\"
        if not regex(r"[.!]\s|\s[-~.$]\S*\Z").search(more[1]) and (titled or (plain and alone)):
            return more.end()
    # The last segment: a surname, the rest of a well-known folder, or the rest of a file's name.
    is_title = preceded(text, end, r"[\\/][A-Z\xc0-\xde][a-z\xdf-\u024f]+", reach=30)
    last = r"(?: [A-Z\xc0-\xde][a-z\xdf-\u024f]++){1,2}(?:\.\w{2,4}\b)?" if is_title else "(?!)"
    document = rf"\.(?:{_DOCUMENTS}" + (r"|\w{2,4})" if spaced or windows else ")")
    named = (
        rf"(?: (?!(?:and|or|to|is|in|with|has|for|then) )[\w()-]++(?>\.\d++)*+){{1,5}}{document}\b"
    )
    more = regex(f"{named}|{last}").match(text, end, line_end)
    return more.end() if more and more[0].split()[0].lower() not in GRAMMAR else 0


_TRIGGERS = (
    r"""(?:[^\w./<)\]}~-]|\\[nt]|\s-[ILovfC]|:-|\n[-+])/"""
    # Any first segment but those of /api/ and /dev/null, which developers' text is full of.
    r"(?:(?:[^\s/<>ad]|a[^\s/p]|ap[^\s/i]|d[^\s/e]|de[^\s/v]|(?:api|dev)[^\s/])"
    r"[^\s/<>]*(?: [A-Z]\w+)?/|ap/|d/|dev/[^n])",
    r"~[\w-]*[/\\]|\\\\[\w.$?-]+\\",
    WORD + r"(?:[A-Za-z]:(?:\\|/[^/])|(?:file|smb|afp|nfs|sqlite|unix):/)",
)

RULES = (
    Rule(
        NAME,
        _TRIGGERS,
        _paths,
        (
            "See «/home/marta/src/shop/main.py»:12.",
            'open "«/Users/Marta Kovac/Library/Application Support/shop»" now',
            "«C:\\Users\\Marta Kovac\\Documents\\plan.txt» and «\\\\nas\\team\\plan.xlsx»",
            "日志在«/var/log/商店/app.log»请看一下",
            "cd «~/notes» && open file:«///srv/shop/index.html»",
            "GET /api/users, /help, src/app/main.py, ../out/bin/x, sed 's/a/b/g' 2>/dev/null",
            "https://example.com/home/pricing and /orders/42/items",
        ),
    ),
    Rule(
        "home_folder",
        r"-(?:Users|home)-|(?:\.\.|file|\s[ab])/(?:Users|home)/|\\Users\\",
        matches(
            rf"(?:(?<![\w-])-{{1,2}}|(?<![\w-])[A-Z]--)(?:Users|home)-\w++-[\w-]++"
            rf"|(?:(?<=\.\.)|(?<=//file)|(?<=\s[ab])|(?<=\.\./\.\.))/Users(?=/\w){_POSIX}"
            rf"|(?<=//file)/home{_POSIX}|(?<![\w:\\])\\Users(?=\\){_WINDOWS}",
            PATH,
            lambda found: not found[0].startswith("--home-") or found[0].endswith("--"),
        ),
        (
            "projects/«-Users-marta-code-shop»/a.jsonl",
            "vscode://file«/home/marta/a.py»",
            "--home-dir-mode",
        ),
    ),
)
