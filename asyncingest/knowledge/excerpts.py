"""Where text may be cut."""

# Best first. The cut falls after the mark, so that the next piece starts with a word.
_BREAKS = ("\n\n", "\n", "。", ". ", "；", "，", " ")
_LONGEST_PLACEHOLDER = 32


def break_before(text: str, start: int, limit: int) -> int:
    """Return the most natural place to end ``text[start:limit]``, within its last third."""
    earliest = limit - (limit - start) // 3
    for mark in _BREAKS:
        if (found := text.rfind(mark, earliest, limit)) >= 0:
            return found + len(mark)
    # No mark occurs inside a placeholder, so only this cut has to look out for one.
    opening = text.rfind("<", max(start + 1, limit - _LONGEST_PLACEHOLDER), limit)
    return opening if opening > text.rfind(">", start, limit) else limit


def clip(text: str, length: int) -> str:
    """Shorten *text* to at most *length* characters, ending in an ellipsis if any were lost."""
    if len(text) <= length:
        return text
    return text[: break_before(text, 0, length - 1)].rstrip() + "…"
