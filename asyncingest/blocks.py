"""Remove the ``<tag>...</tag>`` blocks that a tool injects among a person's words."""

import functools
import re

_FENCE = "```"
_LINE_END = re.compile(r"[ \t]*(?:\r?\n|\Z)")
_SPACE = re.compile(r"\s*")


def remove_blocks(text: str, tags: tuple[str, ...]) -> str:
    """Return *text* without its blocks of these *tags*, or *text* itself if it has none.

    Each tag is a regular expression, usually a plain name. A block starts a line or has its body
    on lines of its own. A tag within a sentence, in a code fence or never closed is only being
    talked about, and stays. Takes linear time.
    """
    if "<" not in text:
        return text
    opening = _opening(tags)
    kept: list[str] = []
    kept_to = position = 0
    last_closing: dict[str, int] | None = None
    while found := opening.search(text, position):
        start, fence = found.start(), text.find(_FENCE, position, found.start())
        position = found.end()
        if fence >= 0:
            position = max(position, _after_fences(text, fence, start))
        if position > found.end() or not _is_injected(found, kept_to):
            continue
        closing = f"</{found[1]}>"
        may_close = last_closing is None or last_closing.get(closing, -1) >= position
        end = text.find(closing, position) if may_close else -1
        if end >= 0:
            kept.append(text[kept_to:start])
            end = _outer_closing(found, closing, end) + len(closing)
            # A block after words on the same line leaves the line break that follows it.
            after = _SPACE.match(text, end) if _starts_line(text, start, kept_to) else None
            kept_to = position = after.end() if after else end
        elif last_closing is None:
            # Searching to the end for each unclosed tag would be quadratic.
            last_closing = {tag[0]: tag.start() for tag in re.finditer(r"</[^<>]*+>", text)}
    return "".join([*kept, text[kept_to:]]).strip() if kept else text


@functools.cache
def _opening(tags: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"<({'|'.join(tags)})(?:\s[^<>]*+)?(?<!/)>")


def _after_fences(text: str, fence: int, tag: int) -> int:
    """Return the end of the code fence that is open at *tag*, or 0 if none is."""
    closing = text.find(_FENCE, tag) if text.count(_FENCE, fence, tag) % 2 else -1
    return closing + len(_FENCE) if closing >= 0 else 0


def _is_injected(opening: re.Match[str], previous_end: int) -> bool:
    text, end = opening.string, opening.end()
    if _LINE_END.match(text, end):
        return True
    if not _starts_line(text, opening.start(), previous_end):
        return False
    if text[end] not in " ,":
        return True
    # "<tag> opens it and </tag> closes it" is a sentence, but output too can begin with a space.
    closing = f"</{opening[1]}>"
    found = text.find(closing, end, _next_opening(opening, end))
    after = found + len(closing)
    return found >= 0 and (text.startswith("<", after) or bool(_LINE_END.match(text, after)))


def _outer_closing(opening: re.Match[str], closing: str, first: int) -> int:
    """Return where a block closes. A body on lines of its own may quote the closing tag."""
    text = opening.string
    if text[first - 1] == "\n" or not _LINE_END.match(text, opening.end()):
        return first
    return text.find(f"\n{closing}", first, _next_opening(opening, first)) + 1 or first


def _next_opening(opening: re.Match[str], position: int) -> int:
    following = opening.re.search(opening.string, position)
    return following.start() if following else len(opening.string)


def _starts_line(text: str, position: int, previous_end: int) -> bool:
    while position > previous_end and text[position - 1] in " \t":
        position -= 1
    return position == previous_end or text[position - 1] == "\n"
