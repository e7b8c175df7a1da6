"""Read the three files that list a wiki's pages: the manifest, the index and the log."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection
from urllib.parse import unquote

_ENTRY = re.compile(r"([0-9a-fA-F]{64})[ \t]+\*?(.+)")
_LOG_ENTRY = re.compile(r"^## \[\d{4}-\d{2}-\d{2}\] .+", re.MULTILINE)
_NAME = r"[\w-]++(?>\.[\w-]++)*+"


class Manifest:
    """``.manifest.sha256``, as ``sha256sum`` writes it."""

    def __init__(self, text: str) -> None:
        self.checksums: dict[str, set[str]] = defaultdict(set)
        """By path. A path that is listed twice may have two."""
        self.invalid_lines: list[int] = []
        for number, line in enumerate(map(str.strip, text.split("\n")), 1):
            entry = _ENTRY.fullmatch(line)
            if entry and _is_inside(path := posixpath.normpath(entry[2])):
                self.checksums[path].add(entry[1].lower())
            elif line and not line.startswith("#"):
                self.invalid_lines.append(number)


def _is_inside(path: str) -> bool:
    return path.split("/")[0] not in ("", ".", "..") and "\0" not in path


def has_dated_entry(log: str) -> bool:
    return bool(_LOG_ENTRY.search(log))


def unlisted(slugs: Collection[str], text: str) -> set[str]:
    """Return those of *slugs* that *text* does not name in full: ``page`` does not name ``age``."""
    text, missing = unquote(text), set(slugs)
    # The folders in a link's path name no page.
    for name in {name for name, more in re.findall(rf"({_NAME})(/(?=\w))?", text) if not more}:
        name = name.removesuffix(".md")
        if name in slugs:
            missing.discard(name)
        else:  # Chinese runs into a name with no space, and emphasis wraps it in underscores.
            parts = re.findall(_NAME, name, re.ASCII)
            missing.difference_update(part.removesuffix(".md").strip("_") for part in parts)
    odd = (slug for slug in missing if not re.fullmatch(_NAME, slug))
    return missing - {s for s in odd if re.search(rf"(?<![\w-]){re.escape(s)}(?![\w-])", text)}
