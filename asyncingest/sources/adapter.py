"""What an adapter is given, and what it gives back."""

import os
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from asyncingest.conversation import Message, RawTime
from asyncingest.settings import Settings
from asyncingest.stamps import Stamp


class Origin(msgspec.Struct, gc=False):
    """A file, database, archive or server that discovery found."""

    adapter: str
    """The adapter's name; empty for an archive."""
    path: str
    """An absolute path, or a URL without credentials."""
    stamp: Stamp | None = None
    """Changes whenever the content does. Without one the origin is read on every run."""
    is_container: bool = False
    """It holds any number of sources, which `split` lists. Otherwise it is one source."""
    error: str = ""
    """Set when discovery could not look inside it."""


class Item(msgspec.Struct, gc=False):
    """One source, ready to be read by any process."""

    adapter: str
    path: str
    """Its origin's path; inside an archive, the member's name."""
    part: str = ""
    """Which source of a container this is. The same on every run."""
    size: int = 0
    """About how many bytes reading it takes."""
    archive: str = ""
    """The path of the archive that holds it."""
    data: bytes | None = None
    """Its bytes, when they are handed over rather than read from `path`."""
    handle: Any = None
    """An open stream or connection. Such an item is read in this process, before the next."""
    error: str = ""
    """Set when this one source of a container is already known to fail."""
    members: dict[str, bytes] | None = None
    """Inside an archive, the files whose `Adapter.owner` is `path`, by name."""


@dataclass(slots=True)
class Session:
    """One conversation. When `messages` is a generator, it fills in the rest as it runs."""

    messages: Iterable[Message] = ()
    project: str = ""
    id: str = ""
    content_hash: str = ""
    """Never changed once set: a hash that is known early lets `messages` go unread."""
    created_at: RawTime = None
    updated_at: RawTime = None
    """The time of the last record."""
    record_type: str = "session"
    format: str = "jsonl"
    skip_reason: str = ""
    project_key: str = ""
    """For a tool that records less than its project's path: see `asyncingest.keys`."""
    project_path: str = ""
    """For exclusions to match, where `project` is less than the whole path."""
    project_slug: str = ""
    """For exclusions to match, where the path's punctuation is lost."""
    former_ids: tuple[tuple[str, str], ...] = ()
    """Each project and id under which a v19 ledger may hold this source."""
    records: int = 0
    bad_records: int = 0
    unknown_records: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    """Machine-written messages that were left out, by class."""


@dataclass(frozen=True, slots=True)
class Home:
    """A home directory to look under."""

    path: Path
    environ: Mapping[str, str]
    """The tools' variables. Empty under ``--home``."""
    settings: Settings

    def variables(self, *names: str) -> list[Path]:
        """Return the paths in those of the variables *names* that are set."""
        return [Path(os.path.expanduser(v)) for name in names if (v := self.environ.get(name))]

    def folder(self, default: str, *variables: str) -> Path:
        """Return the folder in the first of *variables* that is set, or *default* in this home."""
        return next(iter(self.variables(*variables)), self.path / default)


@dataclass(frozen=True, slots=True, kw_only=True)
class Adapter:
    """One format. It knows nothing of tasks, redaction or the ledger."""

    name: str
    """Unique among adapters."""
    tool: str
    """The ledger's `tool`, and the name for ``--only``. A tool can have several formats."""
    places: Callable[[Home], Iterable[Path | str]]
    """The files, folders or URLs where the tool keeps sessions. They need not exist."""
    matches: Callable[[str], bool]
    """Tell from a path, with forward slashes, whether a file in one of the places is a session."""
    recognises: Callable[[PurePosixPath, bytes], bool]
    """Tell from its path and first decompressed bytes whether a file found anywhere is ours."""
    read: Callable[[Item], Session]
    """Read one source, or raise `SourceError`."""
    split: Callable[[Item, Settings], AsyncIterator[Item]] | None = None
    """List the sources of a container, without holding them all or blocking the event loop."""
    split_recent: Callable[[Item, Settings, float], AsyncIterator[Item]] | None = None
    """Cheaply list those that probably changed since a time, in seconds from the epoch."""
    stamp: Callable[[str], Stamp | None] | None = None
    """Stamp an origin that is more than one file."""
    owner: Callable[[str], str | None] | None = None
    """For an origin of several files: name the origin that a file's path is part of, if any.

    From an archive, `split` is given all of that origin's files together, as `Item.members`.
    """
    better_copies: Callable[[str], Iterable[str]] | None = None
    """The paths of files that, if present, hold this file's session in a better form."""
    edits_in_place: bool = False
    """The tool changes earlier messages, so copies that disagree are versions of one session."""
