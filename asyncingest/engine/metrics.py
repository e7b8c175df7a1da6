"""``--metrics-file``: a summary as Prometheus text, for node_exporter's textfile collector."""

import os
from collections.abc import Mapping

from asyncingest import log
from asyncingest.engine.progress import Progress
from asyncingest.engine.summary import Summary
from asyncingest.errors import UsageError
from asyncingest.settings import Settings

_STATES = ("processed", "unchanged", "skipped", "failed")
_COUNTS = {
    "candidates": "Candidates in the ledger.",
    "duplicates": "Candidates that repeat another exactly.",
    "gone": "Sources in the ledger that are no longer found.",
    "bad_records": "Unreadable records in otherwise readable sources.",
    "omitted_episodes": "Episodes that --max-text left out.",
    "damaged_lines": "Damaged ledger lines that the run met.",
    "dry_run": "1 if the run lacked --write.",
}


def require_writable(settings: Settings) -> None:
    """Refuse a bad path now, and not after the work is done."""
    path = settings.metrics_file
    if path and not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise UsageError("The folder of --metrics-file is missing or read-only. Create or fix it.")
    # The rename would replace a link itself, even one like /dev/stdout.
    if path and (path.is_symlink() or (path.exists() and not path.is_file())):
        raise UsageError("Each run replaces --metrics-file, so name a plain file, not a link.")


def write(settings: Settings, summary: Summary, progress: Progress) -> None:
    if not settings.metrics_file:
        return
    from prometheus_client import CollectorRegistry, Gauge, write_to_textfile

    registry = CollectorRegistry()

    def gauge(name: str, help: str, *labels: str) -> Gauge:
        return Gauge(name, help, labels, namespace="asyncingest", registry=registry)

    def by(label: str, name: str, help: str, values: Mapping[str, float]) -> None:
        family = gauge(name, help, label)
        for each, value in values.items():
            family.labels(each).set(value)

    gauge("last_run_timestamp_seconds", "When the last run finished.").set_to_current_time()
    gauge("read_bytes", "Input that the run read.").set(progress.bytes)
    for name, help in _COUNTS.items():
        gauge(name, help).set(getattr(summary, name))
    by("state", "sources", "Sources that the run met.", {s: getattr(summary, s) for s in _STATES})
    by("stage", "stage_seconds", "Wall time of each stage of the run.", progress.seconds)
    by("rule", "redactions", "Replacements in the ledger.", summary.redactions)
    drifted = dict.fromkeys(summary.drifted_tools, 1)
    by("tool", "format_drifted", "1 if a tool's files no longer fit its format.", drifted)
    try:
        write_to_textfile(str(settings.metrics_file), registry)
    except OSError as error:  # The ledger is written, and a stale file raises its own alert.
        log.event("metrics_failed", "warning", errno=error.errno)
