"""Summarise a ledger from its manifest."""

from collections import Counter, defaultdict

import msgspec

from asyncingest.errors import SOURCE_ERRORS
from asyncingest.ledger import files
from asyncingest.ledger.reader import Ledger
from asyncingest.ledger.records import Source
from asyncingest.settings import Settings

STATES = ("processed", "unchanged", "skipped", "failed")
_UNKNOWN_CAUSE = "Part or all of it could not be read. Find it with `locate`."


class Activity(msgspec.Struct):
    sources: int = 0
    candidates: int = 0


class Failure(msgspec.Struct):
    source_key: str
    tool: str
    state: str
    error: str
    cause: str


class Status(msgspec.Struct):
    sources: int
    candidates: int
    last_run: str
    unfinished_run: bool
    """A run is under way, or was interrupted. What it has committed is counted."""
    tools: dict[str, dict[str, int]]
    """For each tool, its sources in each state, and its candidates."""
    skip_reasons: dict[str, int]
    failures: list[Failure]
    redactions: dict[str, int]
    dropped_messages: dict[str, int]
    omitted_episodes: int
    damaged_lines: int
    months: dict[str, Activity]
    """By the month in which a source began."""


def status(settings: Settings) -> Status:
    """:raises IngestError: if there is no ledger"""
    with Ledger.open(settings.ledger_dir) as ledger:
        sources = ledger.sources()
    tools: dict[str, dict[str, int]] = defaultdict(
        lambda: dict.fromkeys((*STATES, "candidates"), 0)
    )
    months: dict[str, Activity] = defaultdict(Activity)
    redactions: Counter[str] = Counter()
    dropped: Counter[str] = Counter()
    for source in sources:
        tools[source.tool][source.parse_status] += 1
        tools[source.tool]["candidates"] += source.candidate_count
        month = months[(source.created_at or source.updated_at)[:7] or "undated"]
        month.sources += 1
        month.candidates += source.candidate_count
        redactions.update(source.redactions)
        dropped.update(source.dropped)
    return Status(
        sources=len(sources),
        candidates=sum(source.candidate_count for source in sources),
        last_run=max((source.run_at for source in sources), default=""),
        unfinished_run=ledger.stamps[files.PARTIAL_MANIFEST][0] > 0,
        tools=dict(sorted(tools.items())),
        skip_reasons=dict(Counter(s.skip_reason for s in sources if s.skip_reason).most_common()),
        failures=[_failure(s) for s in sources if s.error or s.parse_status == "failed"],
        redactions=dict(redactions.most_common()),
        dropped_messages=dict(dropped.most_common()),
        omitted_episodes=sum(source.omitted_episodes for source in sources),
        damaged_lines=len(ledger.damage),
        months=dict(sorted(months.items())),
    )


def _failure(source: Source) -> Failure:
    # The original's `error` can quote the source.
    code = source.error if source.format_version else "malformed_or_unavailable_source"
    cause = SOURCE_ERRORS.get(code, _UNKNOWN_CAUSE)
    if source.bad_records and source.parse_status != "failed":
        cause = f"{source.bad_records} record(s) could not be read. The rest is in the ledger."
    return Failure(source.source_key, source.tool, source.parse_status, code, cause)
