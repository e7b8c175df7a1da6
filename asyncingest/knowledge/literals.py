"""Copy out what must be exact: error text, check commands, tools and their versions."""

import re

from asyncingest.knowledge.cues import CODE, COMMAND, ERROR, QUOTE, TOOL, USER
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
_PLAIN_WORD = re.compile(
    rb"Go (?:ahead|to|back|on|for|with|through|read|look|check)\b|(?<=[\n.] |.\n)Node [a-z]|git:\("
)

_LEAD = re.compile(rb"(?:\[(?:user|assistant)\] )?[ \t]*(?:(?:[-*>$%]|\d+\.) +)*")
_LABEL_TAIL = re.compile(rb"(?:\[\w+\]| TS\d+| \d+ \(\w+\))?: +[^\s*]|! \S|\] +\S| at .*:\d")
_QUOTE = re.compile(r"[^`\"“「'\n]{0,20}?(?:`(.+?)`|\"(.+?)\"|“(.+?)”|「(.+?)」|(?<!\w)'(.+?)')")
_UNQUOTED = re.compile(r"[ -~]{12,}")
_QUOTES = ((b"`", b"`"), (b'"', b'"'), ("“".encode(), "”".encode()))
_WIDE_QUOTES = ("“".encode(), "「".encode())
_CLASS_ENDS = (b"Error", b"Exception", b"Violation")
_NAME = re.compile(rb"(?<![\w.])[\w.]++$")
_LABELS = frozenset(
    b"error exception violation fatal panic panicked fail failed err traceback".split()
)
# What a tool prints before its message: a file and line, a time, its own name.
_PLACE = re.compile(rb"(?:(?:npm|E|thread '.*?'|\S*[\d:\]]) +){,4}\[?")
_SOURCE = re.compile(rb"^(?://|#|except|raise|throw|return|def |func |if )|[;,{]$|^error: \S+$")
_HAN_BYTE = re.compile(rb"[\xe3-\xe9\xef]")
_HAN_BEFORE = re.compile(rb"[\x80-\xbf] ?$")
_CLASS_NEXT = re.compile(rb": [\w.]+(?:Error|Exception): ")
_NAMED = re.compile(rb" '[^' ]+'")  # As in "Cannot find module './cart'".
_ASCII = re.compile(rb"[ -~]*")
_PROGRAM = re.compile(rb"[a-z<][\w.<>/@-]*: ")  # As in "ssh: connect to host: Connection refused".
_BEFORE_COMMAND = re.compile(
    rb"(?:cd \S+ && |[A-Z_]+=\S+ |(?:npx|bunx|sudo|time|(?:uv|poetry) run|(?:pnpm|bundle) exec) "
    rb"|python3? (?:-m )?|[\w./]*(?=/))*"
)
_ARGUMENTS = re.compile(rb"(?::\w+)*(?: (?:-[\w=-]+|[\w.]*/(?:\.\.\.|[\w./:-]*[\w/])))*")
_RAN = re.compile(rb"(?i)(?:\bran|\brun|running|with|%b) ?$" % "运行|执行|執行".encode())
_OUTCOME = re.compile(rb" (?:now |still )?(?:pass|succe|is green|is clean|fail)")
_FILE_NAME = re.compile(rb"[.@=]+\w")  # As in jest.config.js.
_PROBE = re.compile(rb"health|status|ping|ready| -\w*[If]\b")


def add_literals(scan: Scan, knowledge: Knowledge) -> list[str]:
    """Fill in the errors, commands, tools and versions. Return every error text, with repeats."""
    data = scan.data
    errors: list[str] = []
    done = 0  # Where the last error or command ended.
    for cues, start, end in scan.spots:
        if cues & TOOL:
            name = tool_names().get(data[start + 1 : end])
            if name and not _PLAIN_WORD.match(data, start + 1):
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
    first = data.rfind(b"\n", max(start - _REACH, 0), start + 1) + 1
    last = data.find(b"\n", end, end + _REACH)
    return (_end(_LEAD, data, first, last), last) if first and last > 0 else None


def _quoted(data: bytes, first: int, at: int, last: int) -> tuple[int, int] | None:
    """Return the inside of the quotation that is open at *at*, if one is."""
    for opening, closing in _QUOTES:
        opened = data.count(opening, first, at)
        is_open = opened % 2 if opening == closing else opened > data.count(closing, first, at)
        if is_open and (end := data.find(closing, at, last)) > 0:
            return data.rfind(opening, first, at) + len(opening), end
    return None


def _quoted_error(data: bytes, end: int, last: int) -> tuple[bytes, int]:
    """Return the message after a cue such as "fails with", and where it ends."""
    start = end - 3 if data.endswith(_WIDE_QUOTES, 0, end) else end
    rest = data[start:last].decode()
    found = _QUOTE.match(rest) or (data[end - 1] > 127 and _UNQUOTED.match(rest))
    if not found or " " not in (text := found[found.lastindex or 0].strip()):
        return b"", end
    return text.encode(), start + len(rest[: found.end()].encode())


def _error(scan: Scan, cues: int, start: int, end: int, first: int, last: int) -> tuple[bytes, int]:
    """Return the error text at a cue, or none if it is mere talk of errors, and where it ends."""
    data = scan.data
    if cues & QUOTE:
        return _quoted_error(data, end, last)
    start += not data[start : start + 1].isalpha()  # Past the separator that most cues begin with.
    word = data[start:end]
    name = _NAME.search(data, max(first, start - 80), start) if word in _CLASS_ENDS else None
    is_class = name is not None
    start = name.start() if name else start
    is_label = _LABEL_TAIL.match(data, end, last) or (word[:4] == b"FAIL" and start == first)
    # A phrase or a code such as ENOENT is error text by itself; "error" needs a message after it.
    is_message = word.lower() not in _LABELS
    inside = _quoted(data, first, end - 1, last)
    if cues & CODE:
        is_source = inside or _SOURCE.search(data[first:last])
        return data[first:last] if (is_label or is_message) and not is_source else b"", last
    if inside and (is_label or is_message):
        return data[inside[0] : inside[1]], inside[1]
    if not is_label:
        return _around_message(data, start, end, first, last) if is_message else (b"", end)
    if _PLACE.fullmatch(data, first, start):
        return data[first:last], last
    # "I made one error: ...", or a person's word before the message's own label.
    if word.islower() and not is_class and (not cues & USER or _CLASS_NEXT.match(data, end)):
        return b"", end
    han = _HAN_BYTE.search(data, end, last)
    stop = min(han.start() if han else last, scan.stops.find(b"\n", end))
    return data[start:stop], stop


def _around_message(data: bytes, start: int, end: int, first: int, last: int) -> tuple[bytes, int]:
    """Return a well-known message with the rest of the output that it was pasted in, if any."""
    if data.endswith(b": ", 0, start) and _PROGRAM.match(data, first):
        start = first
    elif not _HAN_BEFORE.search(data, max(start - 4, 0), start):
        end = _end(_NAMED, data, end, last)
        return data[start:end], end
    end = _end(_ASCII, data, end, last)
    return data[start:end], end


def _command(
    scan: Scan, cues: int, start: int, end: int, first: int, last: int
) -> tuple[bytes, int]:
    """Return the check that a cue is part of, or none if it only names a tool, and its end."""
    data = scan.data
    inside = None if cues & CODE else _quoted(data, first, start + 1, last)
    first, last = inside or (first, last)
    leads = _end(_BEFORE_COMMAND, data, first, last) >= start
    if data.startswith(b"curl", start + 1):
        is_probe = leads and (inside or cues & CODE) and _PROBE.search(data, end, last)
        return data[first:last] if is_probe else b"", end
    if _FILE_NAME.match(data, end):
        return b"", end
    end = _end(_ARGUMENTS, data, end, last)
    if leads and (inside or cues & CODE or end == last or data.endswith(b"$ ", 0, first)):
        return data[first:last].partition(b" #")[0], last
    was_run = _RAN.search(data, max(start - 8, 0), start + 1) or _OUTCOME.match(data, end)
    return data[start + 1 : end] if was_run and not (inside or cues & CODE) else b"", end


def _end(optional: re.Pattern[bytes], data: bytes, start: int, limit: int) -> int:
    match = optional.match(data, start, limit)
    return match.end() if match else start
