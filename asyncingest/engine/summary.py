"""What a run did, and what the ledger then holds."""

from collections import Counter
from collections.abc import Iterable

import msgspec

from asyncingest import log
from asyncingest.conversation import now
from asyncingest.engine.progress import Progress
from asyncingest.ledger.records import GONE
from asyncingest.ledger.store import Store


class Summary(msgspec.Struct, kw_only=True):
    """The counts up to `unrecognised` are of this run, and the rest of the whole ledger."""

    run_id: str
    started_at: str
    finished_at: str
    dry_run: bool
    discovered: int
    processed: int
    unchanged: int
    skipped: int
    failed: int
    unrecognised: int = 0
    candidates: int
    rejected: int
    duplicates: int
    duplicate_code_blocks: int
    duplicate_error_logs: int
    semantic_duplicates: int
    clusters: int
    errors: int
    gone: int
    bad_records: int
    omitted_episodes: int
    omitted_characters: int
    redactions: dict[str, int]
    """By rule."""
    dropped: dict[str, int]
    """Control-plane messages, by class."""
    damaged_lines: int
    """Ledger lines that this run set aside, or could not merge."""
    drifted_tools: list[str] = []


def summarise(store: Store, keys_met: Iterable[str], progress: Progress) -> Summary:
    rows = store.sources.values()
    met = Counter(store.sources[key].parse_status for key in keys_met if key in store.sources)
    return Summary(
        run_id=log.RUN_ID,
        started_at=store.run_at,
        finished_at=now(),
        dry_run=not store.settings.write,
        discovered=met.total(),
        processed=met["processed"],
        unchanged=met["unchanged"],
        skipped=met["skipped"],
        failed=met["failed"],
        unrecognised=progress.unrecognised,
        candidates=sum([row.candidate_count for row in rows]),
        rejected=sum([len(row.rejections) for row in rows]),
        **msgspec.structs.asdict(store.totals),
        errors=sum([1 for row in rows if row.error]),
        gone=sum([1 for row in rows if row.skip_reason == GONE]),
        bad_records=sum([row.bad_records for row in rows]),
        omitted_episodes=sum([row.omitted_episodes for row in rows]),
        omitted_characters=sum([row.omitted_characters for row in rows]),
        redactions=_total(row.redactions for row in rows),
        dropped=_total(row.dropped for row in rows),
        damaged_lines=len(store.ledger.damage) + progress.damaged_lines,
        drifted_tools=progress.report_drift(),
    )


def _total(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    total: dict[str, int] = {}
    for each in filter(None, counts):
        for name, count in each.items():
            total[name] = total.get(name, 0) + count
    return dict(sorted(total.items()))
