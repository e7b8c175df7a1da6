"""Show a run to a person at a terminal: a bar, and the names that the log must not carry."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from asyncingest import log
from asyncingest.cli.terminal import console, printable
from asyncingest.engine.progress import Progress
from asyncingest.errors import SOURCE_ERRORS

if TYPE_CHECKING:
    import rich.console
    import rich.progress

# What the bar, the named failures and the final table say better.
_SHOWN_OTHERWISE = (
    *("run_started", "run_progressed", "checkpoint_written", "run_finished"),
    *("source_failed", "nothing_found"),
)


class _Named(Progress):
    def __init__(self, console: "rich.console.Console") -> None:
        super().__init__()
        self._console = console
        self._failures: set[tuple[str, str]] = set()

    def show_failure(self, name: str, error: str) -> None:
        if (name, error) not in self._failures:  # A watch meets it again at each rescan.
            self._failures.add((name, error))
            self._print(f"Failed: {name}\n  {SOURCE_ERRORS[error]}")

    def show_nothing_found(self, places: list[str]) -> None:
        self._print("\n  ".join(["Found no sessions in:", *places]))
        self._print("Name another home with --home DIR, or files with `asyncingest ingest PATH`.")

    def _print(self, text: str) -> None:
        self._console.print(printable(text), soft_wrap=True)


class _Bar(_Named):
    def __init__(self, bar: "rich.progress.Progress") -> None:
        super().__init__(bar.console)
        self._bar, self._task = bar, bar.add_task("Looking", total=None)

    def show_advance(self) -> None:
        self._bar.update(
            self._task,
            description=f"{self.sources:,} sources",
            completed=self.bytes,
            total=max(self.bytes, self.total_bytes),
        )


@contextmanager
def shown_progress() -> Iterator[Progress]:
    if not _is_for_a_person():
        yield Progress()
        return
    from rich import progress

    columns = "{task.description}", progress.BarColumn(), progress.DownloadColumn()
    bar = progress.Progress(*columns, console=console(stderr=True), transient=True)
    with bar, log.hushed(*_SHOWN_OTHERWISE):
        yield _Bar(bar)


@contextmanager
def shown_failures() -> Iterator[Progress]:
    """For a command with no end: no bar, and its progress in the log."""
    if not _is_for_a_person():
        yield Progress()
        return
    with log.hushed(*(name for name in _SHOWN_OTHERWISE if name != "run_progressed")):
        yield _Named(console(stderr=True))


def _is_for_a_person() -> bool:
    return not log.is_json() and sys.stderr.isatty()
