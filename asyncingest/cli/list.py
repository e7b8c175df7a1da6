"""``asyncingest list``"""

import asyncio

import click

from asyncingest.cli.options import with_settings
from asyncingest.cli.terminal import console, print_json, printable, wants_json
from asyncingest.cli.views import heading, limit_option, with_filters
from asyncingest.search.episodes import list_episodes
from asyncingest.search.filters import Filters
from asyncingest.settings import Settings


@click.command("list")
@with_filters
@limit_option(20)
@with_settings
def command(filters: Filters, limit: int, settings: Settings, as_json: bool) -> None:
    """List episodes, newest first, with duplicates folded."""
    entries = asyncio.run(list_episodes(settings, filters, limit))
    if wants_json(as_json):
        print_json({"episodes": entries})
        return
    out = console()
    for entry in entries:
        for line in (heading(entry), "  " + printable(" ".join(entry.summary.split()))):
            out.print(line, no_wrap=True, overflow="ellipsis")
    if len(entries) in (0, limit):
        out.print("--limit shows more." if entries else "No episode matches.", style="dim")
