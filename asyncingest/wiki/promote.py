"""Keep episodes in the wiki as evidence.

A promotion is a series of additions, each skipped if it is already there. So running it again
finishes one that was interrupted, and otherwise changes nothing.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import msgspec

from asyncingest.errors import IngestError
from asyncingest.keys import digest
from asyncingest.wiki import changes, drafts, markup
from asyncingest.wiki.drafts import Excerpt
from asyncingest.wiki.frontmatter import PageError, read_page, read_text
from asyncingest.wiki.layout import Wiki, markdown_files, slug_of
from asyncingest.wiki.registers import Manifest, unlisted

_INDEX_HEADING = "## Promoted from sessions"


class Draft(msgspec.Struct):
    """A page that a promotion adds, or finds already there."""

    kind: Literal["raw", "note"]
    slug: str
    path: str
    title: str
    new: bool
    content: str


def promote(
    wiki: Wiki, excerpts: Sequence[Excerpt], *, note: bool = False, write: bool = False
) -> list[Draft]:
    """Return a snapshot of each excerpt, and with *note* a page that cites them all.

    :raises IngestError: before any change, if the wiki cannot take them
    """
    if not write:
        return _Promotion(wiki, excerpts, note).pages
    with changes.locked(wiki):
        promotion = _Promotion(wiki, excerpts, note)
        promotion.write()
        return promotion.pages


class _Promotion:
    def __init__(self, wiki: Wiki, excerpts: Sequence[Excerpt], note: bool) -> None:
        self.wiki = wiki
        self.now = datetime.now(UTC)
        self.snapshots = list(markdown_files(wiki.raw))
        if self.snapshots and not wiki.manifest.exists():
            raise IngestError(f"{wiki.name(wiki.manifest)} is missing. Restore it; see `lint`.")
        self.registered = Manifest(self.read(wiki.manifest)).checksums
        self.index, self.log = self.read(wiki.index), self.read(wiki.log)
        self.paths: dict[str, Path] = {}
        unique = list({excerpt.key: excerpt for excerpt in excerpts}.values())
        self.pages = list(map(self.snapshot, unique))
        if note:
            cited = {page.slug: excerpt for page, excerpt in zip(self.pages, unique, strict=True)}
            self.pages.append(self.note(cited))

    def read(self, path: Path) -> str:
        try:
            return read_text(path) if os.path.lexists(path) else ""
        except PageError as error:
            raise IngestError(f"Cannot read {self.wiki.name(path)}. {error}") from None

    def draft(self, kind: Literal["raw", "note"], path: Path, title: str, content: str) -> Draft:
        new, name = not os.path.lexists(path), self.wiki.name(path)
        self.paths[name] = path
        return Draft(kind, slug_of(path), name, title, new, content if new else self.read(path))

    def snapshot(self, excerpt: Excerpt) -> Draft:
        # The words in a name can change with the rules, so only its ending identifies it.
        ending = f"-{excerpt.key[:12]}.md"
        fresh = self.wiki.raw / self.wiki.locale / (excerpt.stem + ending)
        path = next((path for path in self.snapshots if path.name.endswith(ending)), fresh)
        page = self.draft("raw", path, excerpt.title, drafts.snapshot(excerpt, self.now))
        if page.new:
            if any(name.endswith(ending) for name in self.registered):
                raise IngestError(f"The snapshot {page.path} was deleted. Restore it; see `lint`.")
        elif self.entry(path) not in self.registered and not _is_untouched(path, excerpt):
            raise IngestError(
                f"{page.path} is not in the manifest, and is not as `promote` writes it. "
                "Register it or remove it, then run again."
            )
        return page

    def note(self, cited: dict[str, Excerpt]) -> Draft:
        first = next(iter(cited.values()))
        folder = self.wiki.notes / self.wiki.locale
        path = folder / f"{first.stem}-note-{digest(*sorted(cited))[:6]}.md"
        for other in markdown_files(folder):  # An earlier draft may have been renamed since.
            with suppress(PageError):
                if set(read_page(other).items("sources")) >= cited.keys():
                    path = other
                    break
        return self.draft("note", path, first.title, drafts.note(cited, self.now))

    def entry(self, path: Path) -> str:
        return path.relative_to(self.wiki.raw).as_posix()

    def write(self) -> None:
        changes.start(self.wiki)
        self.add_to_index()  # First, as lint minds a page without an entry but not the reverse.
        for page in self.pages:
            path = self.paths[page.path]
            if page.new:
                changes.put(path, page.content.encode())
            if page.kind == "raw" and self.entry(path) not in self.registered:
                checksum = sha256(path.read_bytes()).hexdigest()
                changes.append(self.wiki.manifest, f"{checksum}  {self.entry(path)}\n")
        self.add_to_log()

    def missing_from(self, text: str) -> list[Draft]:
        missing = unlisted({page.slug for page in self.pages}, text)
        return [page for page in self.pages if page.slug in missing]

    def add_to_index(self) -> None:
        lines = []
        for page in self.missing_from(self.index):
            link = Path(os.path.relpath(self.paths[page.path], self.wiki.index.parent)).as_posix()
            lines.append(f"- [{page.slug}]({quote(link)}): {markup.inline(page.title)}\n")
        if lines:
            if re.findall(r"^#+ .*", self.index, re.MULTILINE)[-1:] != [_INDEX_HEADING]:
                lines.insert(0, f"\n{_INDEX_HEADING}\n\n")
            changes.append(self.wiki.index, "".join(lines))

    def add_to_log(self) -> None:
        if pages := self.missing_from(self.log):
            heading = f"## [{self.now:%Y-%m-%d}] promote | {markup.inline(pages[0].title)}"
            lines = "".join(f"- {page.kind}: `{page.slug}`\n" for page in pages)
            changes.append(self.wiki.log, f"\n{heading}\n\n{lines}")


def _is_untouched(path: Path, excerpt: Excerpt) -> bool:
    try:
        captured_at = datetime.fromisoformat(read_page(path).text("capturedAt"))
    except (PageError, ValueError):
        return False
    return (
        not path.is_symlink()
        and path.read_bytes() == drafts.snapshot(excerpt, captured_at).encode()
    )
