"""What passes between the readers, the CPU step and the writer."""

import msgspec

from asyncingest.ledger.entries import Draft
from asyncingest.sources.adapter import Item


class Job(msgspec.Struct, gc=False):
    item: Item
    place: str
    known: str = ""
    """The key of the reusable row at this place. If it still fits, no candidates are made."""
    is_retry: bool = False
    """A worker died while it held this job."""


class Outcome(msgspec.Struct, gc=False):
    """What the step found. With neither key nor error, the file has vanished."""

    source_key: str = ""
    draft: Draft | None = None
    """Absent when the key is the job's known one, or the project is excluded."""
    error: str = ""
    excluded_project: str = ""
    former_identities: list[tuple[str, str, str]] = []
    has_messages: bool = False
    records: int = 0
    unknown_records: int = 0
