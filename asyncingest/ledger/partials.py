"""The partial files: every change is appended to them, and is safe once `sync` returns."""

import os
from pathlib import Path

import msgspec

from asyncingest.ledger import files
from asyncingest.ledger.disk import write_synced
from asyncingest.ledger.entries import Span
from asyncingest.ledger.records import Commit, Source, rejections_of
from asyncingest.stamps import take_stamp

_encoder = msgspec.json.Encoder()


class Partials:
    def __init__(self, folder: Path, committed: dict[str, int]) -> None:
        """Carry on after the first *committed* bytes of each file."""
        self._folder = folder
        self._ends = dict(committed)
        self._staged = {name: bytearray() for name in files.PARTIALS}

    @property
    def size(self) -> int:
        return sum(self._ends.values())

    @property
    def staged_size(self) -> int:
        return sum(map(len, self._staged.values()))

    def is_as_written(self) -> bool:
        return all(take_stamp(self._folder / name)[0] == end for name, end in self._ends.items())

    def cut_uncommitted(self) -> None:
        for name, end in self._ends.items():
            if not end:
                (self._folder / name).unlink(missing_ok=True)
            elif (self._folder / name).stat().st_size > end:
                os.truncate(self._folder / name, end)

    def stage(
        self, source: Source, action: str, rows: list[bytes], replaces: list[str]
    ) -> list[Span]:
        """Queue one change, and return where its candidates will be."""
        number = self.size + 1
        ending = b',"commit":%d}\n' % number
        spans = []
        for row in rows:
            name = files.PARTIAL_CANDIDATES
            spans.append((name, self._ends[name], len(row) - 1))
            self._add(name, memoryview(row)[:-1])
            self._add(name, ending)
        if source.rejections and action != "remove":
            self._add(files.PARTIAL_REJECTED, _encoder.encode_lines(rejections_of(source)))
        commit = Commit(*msgspec.structs.astuple(source), number, action, replaces)  # type: ignore[call-arg]
        self._add(files.PARTIAL_MANIFEST, _encoder.encode(commit) + b"\n")
        return spans

    def discard(self) -> None:
        self._staged = {name: bytearray() for name in files.PARTIALS}

    async def sync(self) -> None:
        staged = self._staged
        self.discard()
        is_first = not (self._folder / files.PARTIAL_MANIFEST).exists()
        for name in reversed(files.PARTIALS):  # The manifest last: its rows commit the others.
            if staged[name] or is_first:
                await write_synced(self._folder / name, "ab", [staged[name]])
        if is_first:
            files.sync_folder(self._folder)

    def delete(self) -> None:
        """Call once the final files hold every change."""
        for name in files.PARTIALS:
            (self._folder / name).unlink(missing_ok=True)
            if self._ends[name]:
                files.sync_folder(self._folder)
            self._ends[name] = 0

    def _add(self, name: str, content: bytes | memoryview) -> None:
        self._staged[name] += content
        self._ends[name] += len(content)
