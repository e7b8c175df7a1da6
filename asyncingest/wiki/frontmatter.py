"""Read a page: YAML front matter, then Markdown."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from asyncingest.wiki.layout import markdown_files, slug_of

_FRONT_MATTER = r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?"


class PageError(Exception):
    """A file of the wiki cannot be read. The message is the remedy."""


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
            raise PageError("Put a plain file in its place.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise PageError(f"{error.strerror}. Make it readable.") from None
    except UnicodeError:
        raise PageError("Save it as UTF-8.") from None


def read_page(path: Path) -> Page:
    """:raises PageError:"""
    import yaml

    text = read_text(path)
    found = re.match(_FRONT_MATTER, text, re.DOTALL | re.MULTILINE)
    if not found:
        return Page({}, text)
    # A base loader leaves every value as text, so the slugs `no` and `010` stay themselves.
    # The fast one recurses in C, where very deep nesting would end the process.
    fast = yaml.__with_libyaml__ and len(found[1]) < 4096
    try:
        fields = yaml.load(found[1], yaml.CBaseLoader if fast else yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = text.count("\n", 0, found.start(1)) + 1 + (mark.line if mark else 0)
        raise PageError(f"Correct the YAML of its front matter at line {line}.") from None
    if not isinstance(fields, dict):
        raise PageError("Write its front matter as `key: value` lines.")
    return Page(fields, text[found.end() :])


def readable_pages(folder: Path) -> Iterator[tuple[str, Page]]:
    """Yield the slug and content of each page under *folder* that can be read."""
    for path in markdown_files(folder):
        with suppress(PageError):
            yield slug_of(path), read_page(path)
