"""Check a wiki: first its evidence, then its notes, then its index and log."""

import os
import subprocess
from collections.abc import Iterator
from hashlib import file_digest
from pathlib import Path

import msgspec

from asyncingest.wiki.frontmatter import Page, PageError, read_page, read_text
from asyncingest.wiki.layout import Wiki, markdown_files, slug_of
from asyncingest.wiki.registers import Manifest, has_dated_entry, unlisted

CHOICES = {
    "kind": ("concept", "entity", "synthesis"),
    "status": ("active", "provisional", "deprecated"),
}
_RESTORE = "Restore it; new evidence goes in a new file."


class Problem(msgspec.Struct, frozen=True):
    error: str
    path: str
    remedy: str


class Report(msgspec.Struct):
    ok: bool
    raw_files: int
    notes: int
    errors: list[Problem]


def lint(wiki: Wiki) -> Report:
    """Run every check, and report all that fail."""
    checker = _Checker(wiki)
    checker.check_links()
    checker.check_manifest()
    checker.check_history()
    checker.check_notes()
    checker.check_index()
    checker.check_log()
    problems = checker.problems
    return Report(not problems, len(checker.snapshots), len(checker.notes), problems)


class _Checker:
    def __init__(self, wiki: Wiki) -> None:
        self.wiki = wiki
        self.snapshots = list(markdown_files(wiki.raw))
        self.raw_slugs = set(map(slug_of, self.snapshots))
        self.notes = list(markdown_files(wiki.notes))
        self.current_notes: list[Path] = []
        self.problems: list[Problem] = []

    def report(self, error: str, path: Path, remedy: str) -> None:
        self.problems.append(Problem(error, self.wiki.name(path), remedy))

    def read(self, path: Path, what: str) -> str | None:
        if not path.exists():
            self.report(f"missing {what}", path, "Restore it, or start one with `init`.")
            return None
        try:
            return read_text(path)
        except PageError as error:
            self.report(f"unreadable {what}", path, str(error))
            return None

    def check_links(self) -> None:
        for parent, folders, names in os.walk(self.wiki.raw):
            for path in sorted(Path(parent, name) for name in folders + names):
                if path.is_symlink():
                    self.report("raw file is a symlink", path, "Put the file itself here.")

    def check_manifest(self) -> None:
        raw, path = self.wiki.raw, self.wiki.manifest
        if (text := self.read(path, "raw manifest")) is None:
            return
        manifest = Manifest(text)
        for line in manifest.invalid_lines:
            remedy = f"Line {line} must be a SHA-256, a space and a path inside the raw folder."
            self.report("invalid raw manifest entry", path, remedy)
        for file in self.snapshots:
            if file.relative_to(raw).as_posix() not in manifest.checksums:
                self.report("raw file missing from manifest", file, "Add its `sha256sum` line.")
        for name, checksums in manifest.checksums.items():
            self.check_checksum(raw / name, checksums)

    def check_checksum(self, path: Path, expected: set[str]) -> None:
        if not os.path.isfile(path):
            self.report("manifest points to missing raw file", path, "Restore it.")
            return
        try:
            with path.open("rb") as file:
                if {file_digest(file, "sha256").hexdigest()} != expected:
                    self.report("raw checksum mismatch", path, _RESTORE)
        except OSError as error:
            self.report("unreadable raw file", path, f"{error.strerror}.")

    def check_history(self) -> None:
        for path in _changed_since_commit(self.wiki.raw):
            if path.name != self.wiki.manifest.name:
                self.report("raw snapshot changed or deleted", path, _RESTORE)

    def check_notes(self) -> None:
        for path in self.notes:
            try:
                note = read_page(path)
            except PageError as error:
                self.report("unreadable note", path, str(error))
                continue
            self.check_fields(path, note)
            canonical = path.is_relative_to(self.wiki.notes / self.wiki.locale)
            if canonical and note.text("status") in ("active", "provisional"):
                self.current_notes.append(path)

    def check_fields(self, path: Path, note: Page) -> None:
        for key, choices in CHOICES.items():
            if note.text(key) not in choices:
                fault = "invalid" if note.fields.get(key) else "missing"
                self.report(f"{fault} {key}", path, f"Set it to one of {', '.join(choices)}.")
        sources, written = note.items("sources"), note.fields.get("sources")
        if not sources:
            self.report("missing sources", path, "List the slugs of the raw files it rests on.")
        elif isinstance(written, list) and len(written) > len(sources):
            self.report("invalid sources", path, "Make each entry the slug of a raw file.")
        for source in sources:
            if source not in self.raw_slugs:
                remedy = f"Correct `{source}`: no raw file is named {source}.md."
                self.report("source does not resolve to a raw slug", path, remedy)

    def check_index(self) -> None:
        if (text := self.read(self.wiki.index, "index")) is None:
            return
        missing = unlisted(self.raw_slugs | set(map(slug_of, self.current_notes)), text)
        for what, paths in (("raw slug", self.snapshots), ("page", self.current_notes)):
            for path in paths:
                if slug_of(path) in missing:
                    remedy = f"Add `{slug_of(path)}` to {self.wiki.index.name}."
                    self.report(f"{what} missing from index", path, remedy)

    def check_log(self) -> None:
        text = self.read(self.wiki.log, "log")
        if text is not None and not has_dated_entry(text):
            remedy = "Add a heading like `## [2026-09-01] what happened`."
            self.report("log has no parseable entry", self.wiki.log, remedy)


def _changed_since_commit(raw: Path) -> Iterator[Path]:
    """Yield what git sees modified or deleted in *raw*; nothing without git or a commit."""
    raw = Path(os.path.realpath(raw))
    folder = next(parent for parent in (raw, *raw.parents) if parent.is_dir())
    # Without renames a moved file is a deletion, and a new file like an old one is no copy.
    command = ["git", "--literal-pathspecs", "--no-optional-locks", "diff", "--no-renames"]
    command += ["--name-only", "--diff-filter=MDT", "--relative", "-z", "HEAD", "--", str(raw)]
    try:
        result = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    except OSError:
        return
    if result.returncode == 0:
        yield from (folder / os.fsdecode(name) for name in result.stdout.split(b"\0") if name)
