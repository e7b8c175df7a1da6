"""Remove the ``<tag>...</tag>`` blocks that a tool injects among a person's words."""

import functools
import re

_FENCE = "```"
_LINE_END = re.compile(r"[ \t]*(?:\r?\n|\Z)")
_NEXT_WORDS = re.compile(r"\s*")


def remove_blocks(text: str, tags: tuple[str, ...]) -> str:
    """Return *text* without its blocks of these *tags*, or *text* itself if it has none.

    Each tag is a regular expression, usually a plain name. A block starts a line or has its body
    on lines of its own. A tag within a sentence, in a code fence or never closed is only being
    talked about, and stays. Takes linear time.
    """
    if "</" not in text:
        return text
    opening = _opening(tags)
    last_closing = {found[1]: found.start() for found in re.finditer(r"</([\w:.-]+)>", text)}
    kept: list[str] = []
    kept_to = position = 0
    while found := opening.search(text, position):
        start, position = found.span()
        if found[0] == _FENCE:
            closing = text.find(_FENCE, position)
            position = position if closing < 0 else closing + len(_FENCE)
        elif last_closing.get(found["tag"], -1) >= position and _is_injected(found, kept_to):
            closing_tag = f"</{found['tag']}>"
            end = text.index(closing_tag, position) + len(closing_tag)
            kept.append(text[kept_to:start])
            # A block after words on the same line leaves the line break that follows it.
            after = _NEXT_WORDS.match(text, end) if _starts_line(text, start, kept_to) else None
            kept_to = position = after.end() if after else end
    return "".join([*kept, text[kept_to:]]).strip() if kept else text


@functools.cache
def _opening(tags: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"{_FENCE}|<(?P<tag>{'|'.join(tags)})(?:\s[^<>]*+)?(?<!/)>")


def _is_injected(opening: re.Match[str], previous_end: int) -> bool:
    text, end = opening.string, opening.end()
    if _LINE_END.match(text, end):
        return True
    # "<tag> opens it and </tag> closes it" is a sentence.
    return _starts_line(text, opening.start(), previous_end) and text[end] not in " ,"


def _starts_line(text: str, position: int, previous_end: int) -> bool:
    while position > previous_end and text[position - 1] in " \t":
        position -= 1
    return position == previous_end or text[position - 1] == "\n"
