"""``asyncingest status``"""

import math

import click

from asyncingest.cli.options import with_settings
from asyncingest.cli.terminal import console, print_json, print_table, printable, wants_json
from asyncingest.search.status import STATES, Status, status
from asyncingest.settings import Settings

_FAILURES_SHOWN = 20
_BAR_WIDTH = 30


@click.command("status")
@with_settings
def command(settings: Settings, as_json: bool) -> None:
    """Summarise the ledger: sources, failures, redactions and activity."""
    report = status(settings)
    if wants_json(as_json):
        print_json(report)
    else:
        _print_overview(report)
        _print_tables(report)


def _print_overview(report: Status) -> None:
    out = console()
    written = printable(report.last_run[:16].replace("T", " "))
    out.print(
        f"{report.sources:,} sources, {report.candidates:,} candidates"
        + (f", last written {written} UTC" if written else ""),
        style="bold",
    )
    warnings = {
        "A run is under way, or was interrupted.": report.unfinished_run,
        f"--max-text left out {report.omitted_episodes:,} episode(s).": report.omitted_episodes,
        "The manifest has damaged lines. See `asyncingest verify`.": report.damaged_lines,
    }
    for warning in filter(warnings.get, warnings):
        out.print(warning, style="yellow")


def _print_tables(report: Status) -> None:
    most = max((month.candidates for month in report.months.values()), default=0) or 1
    failures = [(f.source_key[:10], f.tool, f.cause) for f in report.failures[:_FAILURES_SHOWN]]
    if len(report.failures) > _FAILURES_SHOWN:
        failures.append(("", "", f"--json lists all {len(report.failures):,}."))
    tables: dict[tuple[str, ...], list[tuple[object, ...]]] = {
        ("tool", *STATES, "candidates"): [(t, *n.values()) for t, n in report.tools.items()],
        ("failure", "tool", "cause"): [*failures],
        ("skipped as", "sources"): [*report.skip_reasons.items()],
        ("redacted", "times"): [*report.redactions.items()],
        ("filtered out", "messages"): [*report.dropped_messages.items()],
        ("month", "sources", "candidates", ""): [
            (name, m.sources, m.candidates, "▇" * math.ceil(_BAR_WIDTH * m.candidates / most))
            for name, m in report.months.items()
        ],
    }
    for headers, rows in tables.items():
        if rows:
            click.echo()
            print_table("", headers, rows)
