"""Where a wiki's parts are."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from asyncingest.settings import Settings

MANIFEST_NAME = ".manifest.sha256"


class Wiki(msgspec.Struct, frozen=True):
    root: Path
    locale: str
    raw: Path
    notes: Path
    index: Path
    log: Path

    @classmethod
    def of(cls, settings: Settings) -> "Wiki":
        root, layout = settings.repo_root, settings.wiki
        parts = layout.raw, layout.notes, layout.index, layout.log
        return cls(
            root, layout.locale, *(root / p.replace("{locale}", layout.locale) for p in parts)
        )

    @property
    def manifest(self) -> Path:
        return self.raw / MANIFEST_NAME

    def name(self, path: Path) -> str:
        """Write *path* as a message shows it: from the repo root."""
        return _encodable(Path(os.path.relpath(path, self.root)).as_posix())


def slug_of(page: Path) -> str:
    return _encodable(page.name.removesuffix(".md"))


def markdown_files(folder: Path) -> Iterator[Path]:
    """Yield the ``.md`` files under *folder*, in order. Links to folders are not followed."""
    for parent, folders, names in os.walk(folder):
        folders.sort()
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(".md"))


def _encodable(name: str) -> str:
    # A file name that is not UTF-8 arrives with lone surrogates.
    return name.encode(errors="replace").decode()
