"""What a run tells the log, and whoever watches it, as it goes."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from asyncingest import log
from asyncingest.engine.jobs import Outcome
from asyncingest.ledger.records import Source

_LOG_EVERY_SECONDS = 5
_LEAST_RECORDS = 3  # A session that has only just started is no sign of drift.


class Progress:
    """Counts a run's work. A terminal overrides the ``show_`` methods, which may use paths."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self.sources = self.bytes = self.total_bytes = self.checkpoints = self.unrecognised = 0
        self.damaged_lines = 0
        self.seconds: defaultdict[str, float] = defaultdict(float)
        """By stage."""
        self._started = self._logged = time.perf_counter()
        self._records: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def show_advance(self) -> None:
        pass

    def show_failure(self, name: str, error: str) -> None:
        pass

    def show_nothing_found(self, places: list[str]) -> None:
        pass

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] += time.perf_counter() - started

    def count_records(self, source: Source, outcome: Outcome) -> None:
        if source.record_type == "session":
            counts = self._records[source.tool]
            counts["records"] += outcome.records
            counts["unknown"] += outcome.unknown_records
            counts["talk"] += outcome.has_messages or bool(source.dropped)

    def advance(self, queue_depth: int, *, is_last: bool = False) -> None:
        self.show_advance()
        now = time.perf_counter()
        if is_last or now - self._logged >= _LOG_EVERY_SECONDS:
            self._logged, elapsed = now, now - self._started
            log.event(
                "run_progressed",
                sources=self.sources,
                bytes=self.bytes,
                sources_per_second=round(self.sources / elapsed),
                bytes_per_second=round(self.bytes / elapsed),
                queue_depth=queue_depth,
            )

    def report_drift(self) -> list[str]:
        """Warn of each tool whose files no longer look like its format, and return those."""
        drifted = []
        for tool, counts in sorted(self._records.items()):
            records, unknown = counts["records"], counts["unknown"]
            if records >= _LEAST_RECORDS and (unknown > records / 2 or not counts["talk"]):
                reason = "unknown_records" if unknown > records / 2 else "no_conversation"
                fields = {"tool": tool, "reason": reason, "records": records, "unknown": unknown}
                log.event("format_drifted", "warning", **fields)
                drifted.append(tool)
        return drifted
