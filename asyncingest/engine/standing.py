"""How a row changes when its source is there, fails or is gone. Its candidates stay as they are."""

from asyncingest.keys import hash_identifier
from asyncingest.ledger.entries import Draft
from asyncingest.ledger.records import FORMAT_VERSION, GONE, UNAVAILABLE, Source
from asyncingest.ledger.store import Store


def mark_present(store: Store, row: Source, place: str) -> None:
    reasons = _without(row, GONE)
    skipped = [] if row.candidate_count else _without(row, GONE, UNAVAILABLE)
    places = sorted({*row.places, place})
    store.update(row, places=places, rejections=reasons, skip_reason=next(iter(skipped), ""))


def mark_failed(store: Store, row: Source, error: str) -> None:
    if (row.parse_status, row.error) != ("failed", error):
        reasons = [*_without(row, GONE, UNAVAILABLE), UNAVAILABLE]
        store.update(row, parse_status="failed", error=error, rejections=reasons, skip_reason="")


def mark_gone(store: Store, row: Source) -> None:
    was_failed = row.parse_status == "failed"
    if row.record_type == "advisor" or (was_failed and not row.candidate_count):
        store.remove(row)
    elif row.skip_reason != GONE or was_failed:
        reasons = _without(row, GONE) if row.bad_records else _without(row, GONE, UNAVAILABLE)
        store.update(
            row,
            parse_status="skipped",
            skip_reason=GONE,
            error="",
            rejections=[*reasons, GONE],
            rules_digest="" if was_failed else row.rules_digest,  # What failed is not reused.
        )


def add_never_read(store: Store, tool: str, name: str, place: str) -> Source:
    """Add a row for a source that has no keys of its own yet, keyed by its path."""
    row = Source("", tool, "unreadable", hash_identifier(""), hash_identifier(name))
    row.source_key, row.places, row.format_version = row.proper_key, [place], FORMAT_VERSION
    store.put(Draft(row, [], []))
    return row


def is_never_read(row: Source) -> bool:
    return row.parse_status == "failed" and not row.candidate_count and not row.content_hash


def _without(row: Source, *unwanted: str) -> list[str]:
    return [reason for reason in row.rejections if reason not in unwanted]
