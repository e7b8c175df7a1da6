"""``forgotten.jsonl``: the sources and projects that stay out of the ledger."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from asyncingest.errors import IngestError
from asyncingest.ledger import files
from asyncingest.ledger.entries import Card
from asyncingest.ledger.records import Source

Identity = tuple[str, str, str]


class Mark(msgspec.Struct, frozen=True, order=True):
    """One forgotten source or, with only a `project_key`, a whole project."""

    project_key: str
    tool: str = ""
    session_hash: str = ""
    source_key: str = ""
    opening: str = ""
    """A checksum of its first turn, which finds it again if it moves to another project."""
    is_legacy: bool = False
    """The original keyed it, perhaps by another id than ours."""
    named_by: str = ""
    """The id, or the hash of the project's path, that `forget` was given. It also undoes it."""

    @property
    def identity(self) -> Identity:
        return self.tool, self.project_key, self.session_hash


def mark_for(source: Source, cards: list[Card], named_by: str) -> Mark:
    keys = source.project_key, source.tool, source.session_hash, source.source_key
    return Mark(*keys, _opening(cards), is_legacy=not source.places, named_by=named_by)


class Forgotten:
    def __init__(self, marks: Iterable[Mark] = ()) -> None:
        self.marks = set(marks)
        self._projects = {mark.project_key for mark in self.marks if not mark.tool}
        self._identities = {mark.identity: mark for mark in self.marks}
        self._openings = {(m.tool, m.session_hash, m.opening) for m in self.marks if m.opening}

    def covers(self, source: Source, cards: list[Card], former: Iterable[Identity] = ()) -> bool:
        return bool(self.marks) and (
            source.project_key in self._projects
            or source.identity in self._identities
            or (source.tool, source.session_hash, _opening(cards)) in self._openings
            or any(self._identities[old].is_legacy for old in former if old in self._identities)
        )

    def keys(self) -> set[str]:
        """Return the hashes by which a line of a forgotten source can be told."""
        sources = {key for m in self.marks if m.tool for key in (m.source_key, m.session_hash)}
        return sources | self._projects

    def save(self, folder: Path) -> None:
        content = msgspec.json.Encoder().encode_lines(sorted(self.marks))
        files.write_atomically(folder / files.FORGOTTEN, content)


def read_forgotten(folder: Path) -> Forgotten:
    try:
        content = (folder / files.FORGOTTEN).read_text(encoding="utf-8-sig")
        return Forgotten(msgspec.json.Decoder(Mark).decode_lines(content))
    except FileNotFoundError:
        return Forgotten()
    except (msgspec.MsgspecError, UnicodeError):
        raise IngestError(
            f"The ledger's {files.FORGOTTEN} is damaged, so a run could bring forgotten sources "
            "back. Restore it, or delete the damaged line and forget that source again."
        ) from None


def _opening(cards: list[Card]) -> str:
    return cards[0].turns[:4].hex() if cards else ""
