"""Message content as most tools write it: a string, or a list of typed parts."""

import msgspec


class Part(msgspec.Struct, gc=False):
    type: str = ""
    text: str | None = None


Content = str | list[Part] | None


def prose(content: Content) -> str:
    """Join the text parts of *content*. Reasoning, tool calls and images are left out."""
    if isinstance(content, list):
        return "\n".join([part.text for part in content if part.text and part.type == "text"])
    return content or ""
