"""Read a sentence out of an episode, with as much around it as it needs to make sense."""

import re

from asyncingest.knowledge.excerpts import clip
from asyncingest.knowledge.scan import Scan, Span

LONGEST = 240
NOT_A_SENTENCE = 1000  # Bytes. Beyond this it is minified code or data.
TOO_SHORT = 24  # Bytes. "Fixed it!" says nothing without what follows.

_LEAD = re.compile(rb"(?:\[(?:user|assistant)\] )?\s*+(?>(?:(?:[-*+>]|#++|\d++[.)]) +)*)")
_NEXT = re.compile(
    rb"\s*+(?:```(?s:.{,600}?)```\s*+)?(?:(?:[-*]|\d+\.) +)?"
    rb"(?!```|\[user\]|\[assistant\]|#|---|Let me|Let's|Now let|I'll)(?=\S)"
)
_CODE = re.compile(rb"\s*+```.*\n(?:.*\n){1,4}? *```")
_NESTED = re.compile(rb"(?: ++\S.*\n){1,4}")
_LISTED = re.compile(rb"\n?(?: *+(?:[-*]|\d+\.) .*\n){1,4}")
_ITEM = re.compile(rb"\n*+(?:(?: |####|\*\*File).*+\n++){,20}?(?:[-*]|\d+\.) +(.+)\n")
_LOOKS_BACK = re.compile(
    r"(?:That|This)(?: \w+ed| fixes| resolves| solves| did| explains|(?: is|.s) why)\b|这就"
)
_ANNOUNCES = re.compile(
    r"(?i)(?:i )?found the [^:—]*$"
    r"|.{,40}(?:issue|problem|bug|cause|culprit|found it|(?:问题|原因|找到|修复|解决|修好)了)"
    r"[.!:。！：*]*$"
)
_LABELLED = re.compile(r"(?:[:：是]| by | is ).{4}")


def text_of(scan: Scan, start: int, end: int) -> str:
    """Return a stretch of the text, without a role prefix or bullet, and not too long."""
    lead = _LEAD.match(scan.data, start, end)
    text = scan.data[lead.end() if lead else start : end].decode().rstrip()
    return clip(text, LONGEST) if len(text) > LONGEST else text


def detailed(scan: Scan, start: int, end: int) -> str:
    """Return a sentence, and the list that it introduces if it does."""
    data = scan.data
    if data.endswith((b":\n", b"**\n"), start, end):
        is_item = data.startswith((b"- ", b"* ", b" ", b"**"), start)
        if details := (_NESTED if is_item else _LISTED).match(data, end):
            end = details.end()
    return text_of(scan, start, end)


def following(scan: Scan, position: int) -> list[Span]:
    """Return the next sentence of the same turn, unless there is none or it is only a plan."""
    if not (gap := _NEXT.match(scan.data, position)):
        return []
    end = scan.stops.find(b"\n", gap.end()) + 1
    return [(0, gap.end(), end)] if end - gap.end() < NOT_A_SENTENCE else []


def items(scan: Scan, position: int, most: int) -> list[Span]:
    """Return the first items of the list that starts at *position*."""
    found: list[Span] = []
    while len(found) < most and (item := _ITEM.match(scan.data, position)):
        position = item.end()
        found.append((0, item.start(1), position))
    return found


def last_statement(scan: Scan, sentences: list[Span]) -> str:
    """Return the last of *sentences* that says something, with the neighbour that it leans on."""
    for _, start, end in sentences[:-4:-1]:
        text = detailed(scan, start, end)
        if _LOOKS_BACK.match(text) and scan.data.startswith(b" ", start - 1):
            earlier = scan.stops.rfind(b"\n", 0, start - 1) + 1
            return text_of(scan, earlier if end - earlier < 2 * LONGEST else start, end)
        is_empty = len(text.encode()) < TOO_SHORT or _ANNOUNCES.match(text)
        if text.endswith((":", "：")) and (code := _CODE.match(scan.data, end)):
            return text_of(scan, start, code.end())
        if is_empty or text[-1] in ":：":
            for _, _, further in following(scan, end):
                return detailed(scan, start, further)
        if not is_empty or _LABELLED.search(text):
            return text
    return ""
