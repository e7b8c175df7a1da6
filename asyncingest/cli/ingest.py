"""``asyncingest ingest``, which is also what runs with no command."""

from typing import TYPE_CHECKING

import click

from asyncingest.cli import options
from asyncingest.cli.options import flag, together, value
from asyncingest.cli.terminal import print_json, print_table, wants_json
from asyncingest.settings import Settings

if TYPE_CHECKING:
    from asyncingest.engine.summary import Summary

SOME_SOURCES_FAILED = 3
_ALWAYS_SHOWN = 6


def _count(name: str, least: int, help: str) -> options.Decorator:
    return value(name, "N", help, type=click.IntRange(least))


metrics_option = value("--metrics-file", "FILE", "Write Prometheus metrics to FILE.")

engine_options = together(
    click.argument("paths", metavar="[PATH]...", nargs=-1),
    options.write_option,
    options.wait_option,
    options.place_options,
    options.rule_options,
    _count("--concurrency", 1, "Readers.  [default: 8]"),
    _count("--workers", 0, "CPU processes; 0 for none.  [default: by the job's size]"),
    value("--scheduler", "ADDRESS", "Run the CPU step on this Dask cluster."),
    _count("--checkpoint-every", 1, "Sources between checkpoints.  [default: 100]"),
    _count("--max-text", 0, "Characters kept per source; 0 for all.  [default: 120000]"),
    flag("--rehash", "Read every file, whatever its stamp says."),
    metrics_option,
)


@click.command()
@engine_options
@options.with_settings
def command(settings: Settings, as_json: bool) -> int:
    """Read sessions into the ledger: from each tool's usual place, or from just the PATHs.

    A PATH is a file, a folder, or a .zip, .tar, .tar.gz or .tar.zst archive.
    """
    from asyncingest.cli.progress_bar import shown_progress
    from asyncingest.cli.running import run_until_signal
    from asyncingest.engine.run import ingest

    with shown_progress() as progress:
        summary = run_until_signal(lambda: ingest(settings, progress))
    return report(summary, settings, as_json)


def report(summary: "Summary", settings: Settings, as_json: bool) -> int:
    """Print *summary*, and return the exit code."""
    if wants_json(as_json):
        print_json(summary)
    else:
        from asyncingest.engine.notes import LABELS

        counts = [(label, getattr(summary, name)) for name, label in LABELS.items()]
        shown = [(label, f"{n:,}") for i, (label, n) in enumerate(counts) if n or i < _ALWAYS_SHOWN]
        print_table("", ["", ""], shown)
        if summary.redactions:
            by_count = sorted(summary.redactions.items(), key=lambda pair: -pair[1])
            print_table("", ["\nRedacted", ""], [(rule, f"{n:,}") for rule, n in by_count])
        done = f"Ledger: {settings.ledger_dir}"
        click.echo("\n" + (done if settings.write else "A dry run: add --write to keep this."))
    return SOME_SOURCES_FAILED if summary.failed else 0
