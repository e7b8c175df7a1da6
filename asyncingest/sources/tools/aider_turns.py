"""Tell apart the voices in one run of Aider's history.

``#### `` starts the user's lines and ``> `` Aider's own, but a reply may hold both, unescaped.
Aider ends its lines with two spaces, leaves two blank lines between a reply and the next prompt,
and follows a reply with a count of tokens. An editor may have removed the spaces.
"""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import itemgetter

from asyncingest.conversation import Message, Role
from asyncingest.sources.adapter import Session

_USER: Role = "user"
_ASSISTANT: Role = "assistant"
_TOOL = "tool"
_MARK = "  "
_REPORT = "> Tokens: "

_REASONING = re.compile(r"<(thinking-content-\w+)>.*?(?:</\1>|\Z)", re.DOTALL)
_REQUEST = re.compile(r"/(?:ask|code|architect|context|help)\s+(\S.*)", re.DOTALL)
_COMMAND = re.compile(r"/[\w-]+(?:\s|$)|!|<blank>$|[^\n]* \(Y\)es/\(N\)o[^\n]*\]: \w*$")
_AIDERS_PROMPTS = (
    "# Fix any errors below, if possible.",
    "I've written your instructions in comments in the code",
    'Find the "AI" comments below',
)


def messages(data: bytes, first_line: int, session: Session) -> Iterator[Message]:
    lines = data.decode("utf-8-sig", "replace").replace("\r\n", "\n").split("\n")
    turns = [*_turns(lines, first_line), Message(_USER, "")]
    session.records = len(turns) - 1
    reply = ""
    for turn, following in pairwise(turns):
        if turn.role == _ASSISTANT:
            reply = turn.text = _REASONING.sub("", turn.text).strip()
        elif reason := _why_not_typed(turn, following, reply):
            session.dropped[reason] += 1
            continue
        if turn.text:
            yield turn


def _why_not_typed(turn: Message, following: Message, reply: str) -> str:
    """Name the class of a prompt that is not a person's request. Take a request's command off."""
    if request := _REQUEST.match(turn.text):
        turn.text = request[1]
        # Aider then logs the request again without the command.
        return "command" if (following.role, following.text) == (_USER, turn.text) else ""
    if _COMMAND.match(turn.text):
        return "command"
    # An architect's reply is logged again as the prompt of the model that edits.
    is_handed_on = len(reply) > 40 and turn.text.split() == reply.split()
    return "agent_prompt" if is_handed_on or turn.text.startswith(_AIDERS_PROMPTS) else ""


def _turns(lines: list[str], first_line: int) -> Iterator[Message]:
    numbered = zip(_voices(lines), enumerate(lines, first_line), strict=True)
    for voice, group in groupby(numbered, itemgetter(0)):
        if voice != _TOOL:
            numbers, texts = zip(*map(itemgetter(1), group), strict=True)
            if voice == _USER:
                typed = "\n".join(text[5:].removesuffix(_MARK) for text in texts)
                yield Message(_USER, typed.strip(), numbers[0])
            else:
                yield Message(_ASSISTANT, "\n".join(texts), numbers[0])


def _voices(lines: list[str]) -> Iterator[str]:
    """Yield whose each line is. A blank line outside a reply counts as Aider's."""
    has_marks = any(line.startswith("#### ") and line.endswith(_MARK) for line in lines)
    has_reports = any(line.startswith(_REPORT) for line in lines)
    voice: str = _TOOL
    blanks = 0
    has_prompt = in_fence = False
    tool_until = 0
    for index, line in enumerate(lines):
        if not line.strip():
            blanks += 1
            yield _ASSISTANT if voice == _ASSISTANT else _TOOL
            continue
        is_marked = line.endswith(_MARK) or not has_marks
        is_prompt = line.startswith("#### ") and is_marked
        if index < tool_until:
            voice = _TOOL
        elif voice == _ASSISTANT:
            if is_prompt and (blanks > 1 or not has_reports) and (has_marks or not in_fence):
                voice = _USER
            elif line.startswith(_REPORT) or (
                line.startswith(">")
                and not in_fence
                and (_ends_marked(lines, index, blanks) if has_marks else not has_reports)
            ):
                voice = _TOOL
        elif is_prompt or (line == "####" and voice == _USER and not blanks):
            voice = _USER
        elif line.startswith(">") and (is_marked or not blanks or not has_prompt):
            voice = _TOOL
        elif has_prompt and (blanks or voice == _USER or not has_marks):
            voice, in_fence = _ASSISTANT, False
        else:
            voice = _TOOL
        if voice == _TOOL and index >= tool_until and has_marks and not is_marked:
            tool_until = _end_of_output(lines, index)
        in_fence ^= voice == _ASSISTANT and line.lstrip().startswith("```")
        has_prompt |= voice == _USER
        blanks = 0
        yield voice


def _ends_marked(lines: list[str], index: int, blanks: int) -> bool:
    """Tell whether a paragraph starts at *index* and ends as Aider's do. A quotation's does not."""
    if not blanks:
        return False
    while index + 1 < len(lines) and lines[index + 1].strip():
        index += 1
    return lines[index].endswith(_MARK)


def _end_of_output(lines: list[str], index: int) -> int:
    """Find the end of a long output, in which only the first line has ``>``, the last a mark."""
    if lines[index].startswith("> "):
        for end in range(index + 1, len(lines)):
            if lines[end].startswith(("> ", "#### ")):
                break
            if lines[end].endswith(_MARK) and lines[end].strip():
                return end + 1
    return 0
