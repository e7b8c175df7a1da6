"""``asyncingest merge``."""

from pathlib import Path

import click

from asyncingest.cli import options
from asyncingest.cli.ingest import metrics_option, report
from asyncingest.settings import Settings


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=Path)
@options.write_option
@options.wait_option
@options.rule_options
@metrics_option
@options.with_settings
def command(settings: Settings, as_json: bool, folders: tuple[Path, ...]) -> None:
    """Add the ledgers in the DIRs, which are only read, to this one.

    The newest content of a session wins, what any of them forgot stays out, and all text passes
    this run's rules. The order does not matter.
    """
    from asyncingest.cli.progress_bar import shown_progress
    from asyncingest.cli.running import beside_watch, run_until_signal
    from asyncingest.upkeep.merge import merge

    with shown_progress() as progress:
        summary = run_until_signal(lambda: merge(beside_watch(settings), folders, progress))
    report(summary, settings, as_json)
