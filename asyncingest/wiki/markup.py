"""Put session text into a page so that it stays text."""

import re
from datetime import datetime

import yaml

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_CODE_SPAN = re.compile(r"((?<!`)`[^`<>]+`(?!`))")
_ACTIVE = re.compile(r"[\\`*\[\]{}|~$#]|(?<![^\W_])_|_(?![^\W_])")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)=])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_NO_ANGLES = str.maketrans("<>", "‹›")


def fenced(text: str) -> str:
    """Return *text* as a code block, in a fence longer than any inside it."""
    text = _UNPRINTABLE.sub("\ufffd", re.sub("\r\n?", "\n", text))
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"


def inline(text: str) -> str:
    """Return *text* as one line of Markdown, in which only simple code spans have an effect."""
    parts = _CODE_SPAN.split(_one_line(text))
    parts[::2] = [_ACTIVE.sub(r"\\\g<0>", part).translate(_ENTITIES) for part in parts[::2]]
    return _LIST_MARKER.sub(r"\1\\\2", "".join(parts))


def label(text: str) -> str:
    """Return *text* for a front matter field, which a site may put into HTML as it is."""
    return re.sub("-{3,}", "—", _one_line(text).translate(_NO_ANGLES))


def page(fields: dict[str, object], blocks: list[str]) -> str:
    front = yaml.dump(fields, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**6)
    return f"---\n{front}---\n\n" + "\n\n".join(blocks) + "\n"


def _one_line(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", " ".join(text.split()))


class _Dumper(yaml.SafeDumper):
    def timestamp(self, moment: datetime) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:timestamp", f"{moment:%Y-%m-%dT%H:%M:%SZ}")

    def text(self, value: str) -> yaml.ScalarNode:
        # Parsers disagree on what is a number, such as `1e3` or `0o7`.
        style = '"' if re.match(r"[\d.+-]", value) else None
        return self.represent_scalar("tag:yaml.org,2002:str", value, style)


_Dumper.add_representer(datetime, _Dumper.timestamp)
_Dumper.add_representer(str, _Dumper.text)
