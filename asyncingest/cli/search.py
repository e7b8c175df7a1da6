"""``asyncingest search``"""

import asyncio

import click

from asyncingest.cli.options import with_settings
from asyncingest.cli.terminal import console, print_json, printable, wants_json
from asyncingest.cli.views import heading, limit_option, with_filters
from asyncingest.search.episodes import Hit, search
from asyncingest.search.filters import Filters
from asyncingest.settings import Settings


@click.command("search")
@click.argument("words", metavar="QUERY...", nargs=-1, required=True)
@with_filters
@limit_option(10)
@with_settings
def command(
    words: tuple[str, ...], filters: Filters, limit: int, settings: Settings, as_json: bool
) -> None:
    """Find episodes by plain words, an identifier or a pasted error message.

    Put -- before a query that starts with a dash.
    """
    hits = asyncio.run(search(settings, " ".join(words), filters, limit))
    if wants_json(as_json):
        print_json({"hits": hits})
    else:
        _print(hits)


def _print(hits: list[Hit]) -> None:
    from rich.padding import Padding
    from rich.text import Text

    out = console()
    for hit in hits:
        snippet = Text(printable(hit.snippet))
        for start, end in hit.highlights:
            snippet.stylize("bold magenta", start, end)
        if hit.final_solution:
            snippet.append("\nFix: ", "green")
            snippet.append(printable(" ".join(hit.final_solution.split())))
        out.print(heading(hit))
        out.print(Padding(snippet, (0, 0, 1, 2), expand=False))
    out.print(
        "Read one with `asyncingest show ID`." if hits else "No episode matches.", style="dim"
    )
