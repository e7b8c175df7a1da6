"""Read a page: YAML front matter, then Markdown."""

import re
from pathlib import Path
from typing import Any

import msgspec

_FRONT_MATTER = r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?"


class PageError(Exception):
    """A file of the wiki cannot be read. The message says why."""


class Page(msgspec.Struct):
    fields: dict[str, Any]
    body: str

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return value.strip() if isinstance(value, str) else ""

    def items(self, key: str) -> list[str]:
        """Return a field as a list of names. A single name is a list of one."""
        value = self.fields.get(key)
        values = value if isinstance(value, list) else [value]
        return [item.strip() for item in values if isinstance(item, str) and item.strip()]


def read_text(path: Path) -> str:
    """:raises PageError:"""
    try:
        if not path.is_file():  # Opening a pipe would never return.
            raise PageError("it is not a file")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise PageError(f"it cannot be read ({error.strerror})") from None
    except UnicodeError:
        raise PageError("it is not UTF-8; save it as UTF-8") from None


def read_page(path: Path) -> Page:
    """:raises PageError:"""
    import yaml

    text = read_text(path)
    found = re.match(_FRONT_MATTER, text, re.DOTALL | re.MULTILINE)
    if not found:
        return Page({}, text)
    try:
        # The base loader leaves every value as text, so the slugs `no` and `010` stay themselves.
        fields = yaml.load(found[1], getattr(yaml, "CBaseLoader", yaml.BaseLoader)) or {}
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = text.count("\n", 0, found.start(1)) + 1 + (mark.line if mark else 0)
        raise PageError(f"its front matter is not valid YAML at line {line}") from None
    if not isinstance(fields, dict):
        raise PageError("its front matter is not a list of `key: value` lines")
    return Page(fields, text[found.end() :])
