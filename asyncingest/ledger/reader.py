"""Read a ledger: its final files, with the committed partial rows on top."""

import os
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Self, TypeVar

import msgspec

from asyncingest.errors import IngestError
from asyncingest.ledger import files
from asyncingest.ledger.entries import Span
from asyncingest.ledger.header import Versioned, read_header, require_known_format
from asyncingest.ledger.records import Candidate, Commit, Rejection, Source, stand_in
from asyncingest.sources.jsonl import DECODE_ERRORS, repaired
from asyncingest.stamps import Stamp, stamp_of, take_stamp

Row = TypeVar("Row")

_FINALS = (files.MANIFEST, files.CANDIDATES, files.REJECTED, files.ARTICLE_MAP)
_BUFFER = 1 << 18
_FEW = 3  # Searching a line for more things takes longer than decoding it.


class Damage(msgspec.Struct):
    """A line that is not a valid row."""

    file: str
    line: int
    content: bytes


class _Owned(Candidate, kw_only=True, gc=False):
    commit: int = 0


class Ledger:
    """One consistent state of a ledger, whatever a writer does after it is opened."""

    def __init__(self, folder: Path) -> None:
        """Open *folder*, which may be empty or missing."""
        self.folder = folder
        self.header = read_header(folder)
        self.damage: dict[tuple[str, int], Damage] = {}
        """The damaged lines met so far."""
        self.committed = dict.fromkeys(files.PARTIALS, 0)
        """Where the last committed row that was met ends, in each partial file."""
        self.stamps: dict[str, Stamp] = {}
        self._files: dict[str, BinaryIO] = {}
        self._ends: dict[str, int] = {}
        self._repaired: set[Span] = set()
        # Each state that a writer passes through is a whole ledger, since a kill can leave any.
        # So it is enough that all files were in place at one moment, and readers need no lock.
        while not self._open_files():
            self.close()

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Self:
        """Open the ledger in *folder*, for use in a ``with`` block.

        :raises IngestError: if there is none, or it has a newer format
        """
        ledger = cls(Path(folder))
        if not ledger._files:
            raise IngestError(
                "There is no ledger in the output folder. Run `asyncingest --write` first, "
                "or name the folder with --output-dir."
            )
        return ledger

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._files:
            self._files.popitem()[1].close()

    def sources(self) -> list[Source]:
        return list(self.replay({})[0].values())

    def candidates(self, source_keys: Collection[str] | None = None) -> Iterator[Candidate]:
        """Stream the candidates of all sources, or of those named."""
        return map(msgspec.json.Decoder(Candidate).decode, self.lines(source_keys))

    def lines(self, source_keys: Collection[str] | None = None) -> Iterator[bytes]:
        """Stream the same as `candidates`, as JSON."""
        having = [key.encode() for key in source_keys or ()]
        for key, spans in self.replay(self.final_spans(having))[1].items():
            if source_keys is None or key in source_keys:
                yield from map(self.read, spans)

    def rejections(self) -> Iterator[Rejection]:
        """Stream every rejection on disk. Until a run finishes, some may be of replaced rows."""
        yield from (row for row, _ in self.rows(files.REJECTED, Rejection))
        for row, span in self.rows(files.PARTIAL_REJECTED, Rejection):
            self._note_committed(span)
            yield row

    @property
    def is_unfinished(self) -> bool:
        """A run is under way or was interrupted, so the final files are not the whole ledger."""
        return self.stamps[files.PARTIAL_MANIFEST][0] > 0

    @property
    def cursor(self) -> str:
        """Names this state, for `changes_since`."""
        sizes = self._ends[files.PARTIAL_MANIFEST], self._ends[files.PARTIAL_CANDIDATES]
        return msgspec.json.encode((self._base, *sizes)).decode()

    def changes_since(self, cursor: str) -> dict[str, list[bytes]] | None:
        """Return the candidates of each source that changed, or None if any may have."""
        base, manifest_at, candidates_at = msgspec.json.decode(cursor)
        if tuple(base) != self._base or manifest_at > self._ends[files.PARTIAL_MANIFEST]:
            return None
        changes: dict[str, list[bytes]] = {}
        commits = self._commits(manifest_at, candidates_at)
        if any(row.action == "put" and len(at) != row.candidate_count for row, at in commits):
            commits = self._commits(manifest_at, 0)  # The cursor fell inside a checkpoint.
        if any(name in files.PARTIALS for name, _ in self.damage):
            return None
        for row, spans in commits:
            if not row.commit:
                return None
            changes |= {key: [] for key in row.replaces}
            if row.action != "update":
                changes[row.source_key] = list(map(self.read, spans))
        return changes

    def read(self, span: Span) -> bytes:
        name, offset, length = span
        content = os.pread(self._files[name].fileno(), length, offset)
        return bytes(repaired(content)) if span in self._repaired else content

    def rows(
        self, name: str, kind: type[Row], offset: int = 0, having: Sequence[bytes] = ()
    ) -> Iterator[tuple[Row, Span]]:
        """Stream the valid rows of one file, and note the other lines in `damage`.

        Lines that hold none of *having* may be passed over.
        """
        if name not in self._files:
            return
        file, end = self._files[name], self._ends[name]
        decode = msgspec.json.Decoder(kind).decode
        file.seek(offset)
        if not offset and file.read(len(BOM_UTF8)) == BOM_UTF8:
            offset = len(BOM_UTF8)
        file.seek(offset)
        for number, line in enumerate(file, 1):
            if offset >= end:
                break
            span = name, offset, len(line)
            offset += len(line)
            if 0 < len(having) <= _FEW and not any(map(line.__contains__, having)):
                continue
            try:
                row = decode(line)
            except DECODE_ERRORS:
                if not self._repair(span, line, kind):
                    self._note_damage(Damage(name, number, line))
                    continue
                row = decode(self.read(span))
            yield row, span

    def final_spans(self, having: Sequence[bytes] = ()) -> dict[str, list[Span]]:
        """Find each source's lines in ``candidates.jsonl``: all, or at least those *having* any."""
        spans = defaultdict(list)
        for row, span in self.rows(files.CANDIDATES, Candidate, having=having):
            spans[row.source_key].append(span)
        return dict(spans)

    def stand_in(self, spans: list[Span]) -> Source:
        """Make a manifest row for candidates whose own row is lost."""
        return stand_in(msgspec.json.decode(self.read(spans[0]), type=Candidate), len(spans))

    def replay(
        self, spans: dict[str, list[Span]]
    ) -> tuple[dict[str, Source], dict[str, list[Span]]]:
        """Apply the partial rows to the manifest and to *spans*, and return both by source key.

        Candidates whose manifest row is lost stay among the spans.
        """
        sources = {row.source_key: row for row, _ in self.rows(files.MANIFEST, Source)}
        by_identity: defaultdict[tuple[str, ...], list[str]] | None = None
        for row, own in self._commits():
            key, replaced = row.source_key, row.replaces
            if not row.commit and row.content_hash:  # The original's rows override by identity.
                by_identity = by_identity or _keys_by_identity(sources)
                replaced = by_identity.pop(row.identity, [])
                if len(own) < row.candidate_count:  # It was killed between its renames.
                    own = next((spans[old] for old in replaced if old in spans), own)
            if row.action == "update":
                own = spans.get(key, [])
            for old in (*replaced, key):
                sources.pop(old, None)
                spans.pop(old, None)
            if row.action != "remove":
                sources[key], spans[key] = msgspec.convert(row, Source, from_attributes=True), own
        require_known_format(max((row.format_version for row in sources.values()), default=0))
        return sources, spans

    def _commits(
        self, manifest_at: int = 0, candidates_at: int = 0
    ) -> list[tuple[Commit, list[Span]]]:
        spans = defaultdict(list)
        for candidate, span in self.rows(files.PARTIAL_CANDIDATES, _Owned, candidates_at):
            spans[candidate.source_key, candidate.commit].append(span)
        commits = []
        for row, span in self.rows(files.PARTIAL_MANIFEST, Commit, manifest_at):
            own = spans.pop((row.source_key, row.commit), [])
            self._note_committed(span, *own[-1:])
            commits.append((row, own))
        if any(name == files.PARTIAL_MANIFEST for name, _ in self.damage):
            # A damaged line may have been their commit, which later ones still override.
            for (_, number), own in spans.items():
                self._note_committed(own[-1])
                row = msgspec.convert(self.stand_in(own), Commit, from_attributes=True)
                row.commit = number
                commits.append((row, own))
            commits.sort(key=lambda commit: commit[0].commit)
        return commits

    def _repair(self, span: Span, line: bytes, kind: type) -> bool:
        """The original cut its texts in UTF-16, and so could leave half of a character."""
        with suppress(*DECODE_ERRORS):
            if len(mended := repaired(line)) == len(line):
                msgspec.json.decode(mended, type=kind)
                self._repaired.add(span)
        return span in self._repaired

    def _note_committed(self, *spans: Span) -> None:
        for name, offset, length in spans:
            self.committed[name] = max(self.committed[name], offset + length)

    def _note_damage(self, damage: Damage) -> None:
        with suppress(*DECODE_ERRORS):
            require_known_format(msgspec.json.decode(damage.content, type=Versioned).format_version)
        if damage.content.strip():
            self.damage[damage.file, damage.line] = damage

    def _open_files(self) -> bool:
        names = (*files.PARTIALS, *_FINALS)
        for name in names:
            try:
                self._files[name] = open(self.folder / name, "rb", _BUFFER)  # noqa: SIM115
                self.stamps[name] = stamp_of(os.fstat(self._files[name].fileno()))
            except (FileNotFoundError, NotADirectoryError):
                self.stamps[name] = 0, 0, 0, 0
            size = self.stamps[name][0]
            self._ends[name] = self._whole_lines(name, size) if name in files.PARTIALS else size
        return all(take_stamp(self.folder / name)[3] == self.stamps[name][3] for name in names)

    def _whole_lines(self, name: str, size: int) -> int:
        """Return where the last whole line ends. The next writer writes over what follows."""
        while size:
            start = max(0, size - _BUFFER)
            if end := self.read((name, start, size - start)).rfind(b"\n") + 1:
                return start + end
            size = start
        return 0

    @property
    def _base(self) -> Stamp:
        return self.stamps[files.CANDIDATES]


def _keys_by_identity(sources: dict[str, Source]) -> defaultdict[tuple[str, ...], list[str]]:
    keys: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for key, source in sources.items():
        keys[source.identity].append(key)
    return keys
