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
    import rich.progress


class _Shown(Progress):
    def __init__(self, bar: "rich.progress.Progress") -> None:
        super().__init__()
        self._bar, self._task = bar, bar.add_task("Looking", total=None)

    def show_advance(self) -> None:
        self._bar.update(
            self._task,
            description=f"{self.sources:,} sources",
            completed=self.bytes,
            total=max(self.bytes, self.total_bytes),
        )

    def show_failure(self, name: str, error: str) -> None:
        self._print(f"Failed: {name}\n  {SOURCE_ERRORS[error]}")

    def show_nothing_found(self, places: list[str]) -> None:
        self._print("\n  ".join(["Found no sessions in:", *places]))
        self._print("Name another home with --home DIR, or files with `asyncingest ingest PATH`.")

    def _print(self, text: str) -> None:
        self._bar.console.print(printable(text), soft_wrap=True)


@contextmanager
def shown_progress() -> Iterator[Progress]:
    if log.is_json() or not sys.stderr.isatty():
        yield Progress()
        return
    from rich import progress

    columns = "{task.description}", progress.BarColumn(), progress.DownloadColumn()
    with progress.Progress(*columns, console=console(stderr=True), transient=True) as bar:
        yield _Shown(bar)
