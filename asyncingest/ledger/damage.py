"""``damaged.jsonl``: ledger lines that could not be read, kept for a person to recover."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path

import msgspec

from asyncingest.ledger import files
from asyncingest.ledger.reader import Damage


class SetAside(msgspec.Struct, frozen=True):
    file: str
    line: int
    content: str


def read_set_aside(folder: Path) -> list[SetAside]:
    path = folder / files.DAMAGED
    rows = []
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else (), 1):
        try:
            rows.append(msgspec.json.decode(line, type=SetAside))
        except (msgspec.MsgspecError, UnicodeError):
            rows.append(SetAside(files.DAMAGED, number, line.decode(errors="replace")))
    return rows


def set_aside(
    folder: Path, found: Iterable[Damage], redact: Callable[[str], str], without: Collection[str]
) -> None:
    """Add *found* to the lines set aside. Redact all, and drop any with a key in *without*."""
    before = read_set_aside(folder)
    new = (SetAside(d.file, d.line, d.content.decode(errors="replace").strip()) for d in found)
    after = dict.fromkeys(
        SetAside(row.file, row.line, redact(row.content))
        for row in (*before, *new)
        if not any(key in row.content for key in without)
    )
    if list(after) != before:
        files.write_atomically(folder / files.DAMAGED, msgspec.json.Encoder().encode_lines(after))
