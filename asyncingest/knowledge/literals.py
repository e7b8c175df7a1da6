"""Copy out what must be exact: error text, check commands, tools and their versions."""

import re

from asyncingest.knowledge.cues import CODE, COMMAND, ERROR, PROBLEM, TOOL
from asyncingest.knowledge.excerpts import clip
from asyncingest.knowledge.records import Knowledge
from asyncingest.knowledge.scan import Scan, tool_names

_MOST = 6
_LONGEST = 240
_REACH = 600  # Bytes to look either way for the ends of a line.

_NUMBER = rb"\d+(?:\.\d+){1,3}(?:-(?:alpha|beta|rc)[.\d]*\d)?(?![\w%]|\.\d)"
_TOOL_VERSION = re.compile(rb" (?:version )?v?(?:%b|\d\d?\b(?![.%%-]\d))(?! ?m?s\b)" % _NUMBER)
_PINNED = re.compile(rb"(?<![\w@/.-])@?[A-Za-z][\w/.-]*+(?:@|==)" + _NUMBER)
# Words that a bare number follows only as a version.
_WHOLE_VERSIONS = frozenset(
    {"Android", "Angular", "Debian", "iOS", "Java", "JDK", "macOS", "MySQL", "Next.js"}
    | {"Node.js", "PHP", "PostgreSQL", "Python", "Rails", "React", "Redis", "Swift"}
    | {"Spring Boot", "Vite", "Vue", "webpack", "Windows", "Xcode"}
)
_AFTER_GO = re.compile(rb" (?:ahead|to|back|on|for|with|through|read|look|check)\b")

_LEAD = re.compile(rb"(?:\[(?:user|assistant)\] )?[ \t]*(?:(?:[-*>$%]|\d+\.) +)*")
_LABEL_TAIL = re.compile(rb"(?:\[\w+\]| TS\d+| \d+ \(\w+\))?: +[^\s*]|! \S|\] +\S| at .*:\d")
_QUOTE = re.compile(r"[^`\"“「'\n]{0,20}?(?:`(.+?)`|\"(.+?)\"|“(.+?)”|「(.+?)」|(?<!\w)'(.+?)')")
_UNQUOTED = re.compile(r"[ -~]{12,}")
_QUOTES = ((b"`", b"`"), (b'"', b'"'), ("“".encode(), "”".encode()))
_HAN_BYTE = re.compile(rb"[\xe3-\xe9\xef]")
_BEFORE_COMMAND = re.compile(
    rb"(?:cd \S+ && |[A-Z_]+=\S+ |(?:npx|bunx|sudo|time|(?:uv|poetry) run|(?:pnpm|bundle) exec) "
    rb"|python3? (?:-m )?|[\w./]*(?=/))*"
)
_ARGUMENTS = re.compile(rb"(?::\w+)*(?: (?:-[\w=-]+|[\w.]*/(?:\.\.\.|[\w./:-]*[\w/])))*")
_RAN = re.compile(rb"(?i)(?:\bran|\brun|running|with|%b) ?$" % "运行|执行|執行".encode())
_OUTCOME = re.compile(rb" (?:now |still )?(?:pass|succe|is green|is clean|fail)")
_PROSE = re.compile(rb" (?:is|are|was|the|and|now|to|fails|passes|passed|failed)\b|[.:?]$")
_PROBE = re.compile(rb"health|status|ping|ready| -\w*[If]\b")


def add_literals(scan: Scan, knowledge: Knowledge) -> list[str]:
    """Fill in the errors, commands, tools and versions. Return every error text, with repeats."""
    data = scan.data
    errors: list[str] = []
    done = 0  # Where the last error or command ended.
    for cues, start, end in scan.spots:
        if cues & TOOL:
            name = tool_names().get(data[start + 1 : end])
            if name and not (name == "Go" and _AFTER_GO.match(data, end)):
                _add(knowledge.technical_environment, name)
                number = _TOOL_VERSION.match(data, end)
                if number and (b"." in number[0] or name in _WHOLE_VERSIONS):
                    _add(knowledge.software_versions, data[start + 1 : number.end()].decode())
        elif not cues & (ERROR | COMMAND):
            for pinned in _PINNED.findall(data, max(start - 60, 0), end + 30):
                _add(knowledge.software_versions, pinned.decode())
        elif start >= done and (line := _line(data, start, end)):
            found, done = (_error if cues & ERROR else _command)(scan, cues, start, end, *line)
            if not (text := clip(found.decode().strip(), _LONGEST)):
                continue
            if cues & ERROR:
                errors.append(text)
            _add(knowledge.error_messages if cues & ERROR else knowledge.validation_commands, text)
    return errors


def _add(values: list[str], value: str) -> None:
    if len(values) < _MOST and value not in values:
        values.append(value)


def _line(data: bytes, start: int, end: int) -> tuple[int, int] | None:
    """Return where the line around a cue starts, past any bullet or prompt, and ends."""
    first = data.rfind(10, max(start - _REACH, 0), start + 1) + 1
    last = data.find(10, end, end + _REACH)
    lead = _LEAD.match(data, first)
    return (lead.end(), last) if lead and first and last > 0 else None


def _quoted(data: bytes, first: int, at: int, last: int) -> tuple[int, int] | None:
    """Return the inside of the quotation that is open at *at*, if one is."""
    for opening, closing in _QUOTES:
        opened = data.count(opening, first, at)
        is_open = opened % 2 if opening == closing else opened > data.count(closing, first, at)
        if is_open and (end := data.find(closing, at, last)) > 0:
            return data.rfind(opening, first, at) + len(opening), end
    return None


def _error(scan: Scan, cues: int, start: int, end: int, first: int, last: int) -> tuple[bytes, int]:
    """Return the error text at a cue, or none if it is mere talk of errors, and where it ends."""
    data = scan.data
    if cues & PROBLEM:  # "It fails with ..."
        wide = data[end - 3 : end] in ("“".encode(), "「".encode())
        rest = data[end - 3 * wide : last].decode()
        if quote := _QUOTE.match(rest):
            text = quote[quote.lastindex or 0].encode()
        elif data[end - 1] > 127 and (plain := _UNQUOTED.match(rest)):
            text = plain[0].encode()
        else:
            return b"", end
        return text, data.find(text, end) + len(text)
    word = data[start:end].lstrip(b" \n`")
    is_label = _LABEL_TAIL.match(data, end, last) or (word[:4] == b"FAIL" and start < first + 4)
    # A phrase or a code such as ENOENT is error text by itself; "error" needs a message after it.
    is_message = b" " in word or (word[0] == 69 and word.isupper() and word[:3] != b"ERR")
    while data[start : start + 1].isalnum() or data[start] == 46:  # Back to the T of TypeError.
        start -= 1
    is_class = start + 1 + len(word) < end and data[end] not in b"(`" and not cues & CODE
    if not (is_label or is_message or is_class or word in (b"OOMKilled", b"CrashLoopBackOff")):
        return b"", end
    if cues & CODE or start < first:
        is_source = data[last - 1] in b";,{" or data.startswith((b"//", b"#", b"except"), first)
        if is_source or (not is_label and _quoted(data, first, end, last)):
            return b"", last
        if cues & CODE or is_label:
            return data[first:last], last
    if inside := _quoted(data, first, end - 1, last):
        return data[inside[0] : inside[1]], inside[1]
    if is_class and not is_label:
        return b"", end
    sentence = scan.stops.rfind(10, 0, start + 1) + 1
    stop = _HAN_BYTE.search(data, end, last)
    stop_at = stop.start() if stop else min(last, scan.stops.find(10, end))
    # In "src/app.ts(3,1): error TS2304: ..." the place belongs to the message.
    if data[start - 1] == 58 and data.count(32, first, start) < 3 and sentence <= first:
        return data[first:last], last
    while data[start] > 127 or data[start] in b" \n([":
        start += 1
    return data[start : stop_at if is_label or word.isupper() and data[end] == 58 else end], stop_at


def _command(
    scan: Scan, cues: int, start: int, end: int, first: int, last: int
) -> tuple[bytes, int]:
    """Return the check that a cue is part of, or none if it only names a tool, and its end."""
    data = scan.data
    inside = None if cues & CODE else _quoted(data, first, start + 1, last)
    if inside:
        first, last = inside
    lead = _BEFORE_COMMAND.match(data, first, last)
    leads = lead is not None and lead.end() >= start
    is_one_word = b" " not in data[start + 1 : end]
    if data.startswith(b"curl", start + 1):
        return data[first:last] if leads and _PROBE.search(data, end, last) else b"", end
    if data[end] in b".@=" and data[end + 1 : end + 2].isalnum():  # jest.config.js
        return b"", end
    if leads and (inside or not _PROSE.search(data, end, last)):
        return data[first:last].partition(b" #")[0], last
    arguments = _ARGUMENTS.match(data, end)
    end = arguments.end() if arguments else end
    was_run = _RAN.search(data, max(start - 8, 0), start + 1) or _OUTCOME.match(data, end)
    if cues & CODE or inside or not (was_run or (not is_one_word and data[end - 1] == 46)):
        return b"", end
    return data[start + 1 : end], end
