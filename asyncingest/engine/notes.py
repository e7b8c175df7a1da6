"""The two Markdown pages that tell a person, or their agent, where the work stands."""

from contextlib import suppress

from asyncingest import log
from asyncingest.engine.progress import Progress
from asyncingest.engine.summary import Summary
from asyncingest.ledger import files
from asyncingest.settings import Settings

LABELS = {
    "discovered": "Discovered records",
    "processed": "Processed",
    "unchanged": "Unchanged",
    "skipped": "Skipped",
    "failed": "Failed",
    "candidates": "Candidates",
    "rejected": "Rejected",
    "duplicates": "Exact duplicates",
    "duplicate_code_blocks": "Duplicate code blocks",
    "duplicate_error_logs": "Duplicate error logs",
    "semantic_duplicates": "Semantic duplicate candidates",
    "clusters": "Topic clusters",
    "errors": "Errors",
    "gone": "Sources gone",
    "unrecognised": "Unrecognised files",
    "bad_records": "Bad records",
    "omitted_episodes": "Episodes over --max-text",
    "damaged_lines": "Damaged lines set aside",
}


def write_checkpoint_note(settings: Settings, progress: Progress, failed: int, cursor: str) -> None:
    facts = {
        "Status": "reading",
        "Sources read": progress.sources,
        "Failed": failed,
        "Current batch": progress.checkpoints,
        "Resume cursor": cursor,
        "Next action": "if no run is going, run the same command again",
    }
    _write_task(settings, facts)


def write_final_notes(settings: Settings, summary: Summary, batches: int, cursor: str) -> None:
    counts = {label: getattr(summary, name) for name, label in LABELS.items()}
    by_rule = {f"Redactions by {rule}": count for rule, count in summary.redactions.items()}
    page = _page("KB ingest run summary", {"Status": "done", "Dry run": "no"} | counts | by_rule)
    files.write_atomically(settings.ledger_dir / files.RUN_SUMMARY, page)
    following = {
        "Current batch": batches,
        "Resume cursor": cursor,
        "Next action": "search the candidates, and promote those worth keeping",
    }
    _write_task(settings, {"Status": "done"} | counts | following)


def _write_task(settings: Settings, facts: dict[str, object]) -> None:
    path = settings.repo_root / files.CHECKPOINT_NOTE
    page = _page("Current task", facts | {"Resume": "a rerun reuses all that is checkpointed"})
    # Nothing resumes from this page, so a repo root that cannot be written is no reason to stop.
    with suppress(OSError):
        files.make_private_folder(path.parent)
        files.write_atomically(path, page, durable=False)


def _page(title: str, facts: dict[str, object]) -> bytes:
    lines = (f"- {name}: {value}\n" for name, value in ({"Run ID": log.RUN_ID} | facts).items())
    return f"# {title}\n\n{''.join(lines)}".encode()
