"""``asyncingest watch``."""

import signal

import click

from asyncingest.cli import options
from asyncingest.cli.ingest import engine_options, report
from asyncingest.settings import Settings


@click.command()
@engine_options
@options.value(
    "--rescan-every",
    "SECONDS",
    "Poll Hindsight and look for missed changes this often.  [default: 30 or more]",
    type=click.FloatRange(0.1, 86_400),
)
@options.with_settings
def command(settings: Settings, as_json: bool, rescan_every: float | None) -> None:
    """Ingest, and then keep the ledger current as sessions grow. Needs --write.

    Other commands work while it runs. Stop it with Ctrl-C or SIGTERM.
    """
    import anyio

    from asyncingest.cli.progress_bar import shown_failures
    from asyncingest.watch.loop import watch

    with shown_failures() as progress:
        summary = anyio.run(watch, settings, _signalled, rescan_every, progress)
    if summary:
        report(summary, settings, as_json)


async def _signalled() -> None:
    """Wait for one signal. A second ends the process at once, which a ledger survives."""
    import anyio

    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        await anext(signals)
