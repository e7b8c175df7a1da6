"""The rows of the ledger's files."""

from operator import attrgetter
from typing import Literal

import msgspec

from asyncingest.keys import digest
from asyncingest.knowledge.records import Knowledge

FORMAT_VERSION = 1
REDACTION_VERSION = "v19"

# Why a source, or part of one, gave no candidates. Adapters add their own.
UNAVAILABLE = "malformed_or_unavailable_source"
FILTERED = "internal_transcript_filtered"
TOO_SHORT = "no_reusable_technical_knowledge"
GONE = "source_not_scanned_this_run"

LEDGER_ORDER = attrgetter("tool", "project_key", "session_hash", "source_key")

ParseStatus = Literal["processed", "unchanged", "skipped", "failed"]


class Source(msgspec.Struct, gc=False):
    """A row of ``manifest.jsonl``."""

    source_key: str
    tool: str
    record_type: str
    project_key: str
    session_hash: str
    created_at: str = ""
    updated_at: str = ""
    format: str = ""
    content_hash: str = ""
    parse_status: ParseStatus = "skipped"
    redaction_status: str = "none:v19"
    candidate_count: int = 0
    article_slugs: list[str] = []
    skip_reason: str = ""
    error: str = ""
    run_at: str = ""
    format_version: int = 0
    """0 in a row that the original wrote."""
    rules_digest: str = ""
    rejections: list[str] = []
    """The reasons that ``rejected.jsonl`` lists for it."""
    places: list[str] = []
    """Hashes of the paths that hold this content."""
    edits_in_place: bool = False
    bad_records: int = 0
    omitted_episodes: int = 0
    omitted_characters: int = 0
    redactions: dict[str, int] = {}
    """Replacements by rule."""
    dropped: dict[str, int] = {}
    """Control-plane messages by class."""

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.tool, self.project_key, self.session_hash

    @property
    def session(self) -> str:
        """What all copies and versions of it share, also after it moves to another project."""
        # A prompt history is identified by its path, which a backup does not keep.
        name = "" if self.record_type == "prompt-history" else self.session_hash
        return f"{self.tool} {self.record_type} {name}"

    @property
    def beginning(self) -> str:
        return f"{self.tool} {self.project_key} {self.created_at}"

    @property
    def names(self) -> tuple[str, ...]:
        """What a writer finds it by. Without a place, as the original left it, it needs more."""
        return self.session, *(self.places or (self.content_hash, self.beginning))

    @property
    def proper_key(self) -> str:
        """What its `source_key` must be."""
        return digest(*self.identity, self.content_hash)


class Commit(Source, gc=False):
    """A row of ``manifest.partial.jsonl``. Once it is whole on disk, its change has happened."""

    commit: int = 0
    """Its candidates carry the same number. 0 in a row that the original wrote."""
    action: Literal["put", "update", "remove"] = "put"
    """An update keeps the source's candidates."""
    replaces: list[str] = []


class Rejection(msgspec.Struct, gc=False):
    """A row of ``rejected.jsonl``."""

    rejection_id: str
    source_key: str
    reason: str
    run_at: str = ""


def rejections_of(source: Source) -> list[Rejection]:
    key = source.source_key
    return [Rejection(digest(key, why), key, why, source.run_at) for why in source.rejections]


class Articles(msgspec.Struct, gc=False):
    """A row of ``source-article-map.jsonl``."""

    source_key: str
    candidate_ids: list[str]
    article_slugs: list[str]
    run_at: str


class Body(Knowledge, gc=False):
    """The part of a candidate that depends on no other source."""

    source_key: str
    candidate_id: str
    tool: str
    project_key: str
    session_key: str
    record_type: str
    format: str
    text: str
    episode_key: str = ""
    episode: int = 0
    lines: tuple[int, int] = (0, 0)
    continued: bool = False
    created_at: str = ""
    updated_at: str = ""
    source_refs: list[str] = []
    redactions: list[str] = []
    """The placeholders in its text."""


class Candidate(Body, kw_only=True, gc=False):
    """A row of ``candidates.jsonl``. Until a run finishes, the fields below are not yet set."""

    decision: Literal["jotting", "duplicate"] = "jotting"
    duplicate_of: str = ""
    near_duplicate_of: str = ""
    cluster_id: str = ""
    cluster_size: int = 1
    note_matches: list[str] = []
    existing_kb_status: str = "not_matched"


def stand_in(candidate: Body, count: int) -> Source:
    """Make a manifest row for *count* candidates whose own row is lost."""
    return Source(
        candidate.source_key,
        candidate.tool,
        candidate.record_type,
        candidate.project_key,
        candidate.session_key,
        created_at=candidate.created_at,
        format=candidate.format,
        candidate_count=count,
    )
