"""``asyncingest promote``"""

import click

from asyncingest.cli.options import flag, with_settings, write_option
from asyncingest.cli.terminal import print_json, printable, wants_json
from asyncingest.ledger.reader import Ledger
from asyncingest.privacy.gate import Gate
from asyncingest.search.lookup import find
from asyncingest.settings import Settings
from asyncingest.wiki.drafts import Excerpt
from asyncingest.wiki.layout import Wiki
from asyncingest.wiki.promote import Draft, promote


@click.command("promote")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@flag("--note", "Also draft a provisional note that cites them.")
@write_option
@with_settings
def command(ids: tuple[str, ...], note: bool, settings: Settings, as_json: bool) -> None:
    """Add a raw snapshot of each episode, or session, to the wiki.

    Without --write the pages are shown for review.
    """
    gate = Gate(settings.privacy)
    with Ledger.open(settings.ledger_dir) as ledger:
        excerpts = [Excerpt.of(found, gate) for found in find(ledger, ids)]
    pages = promote(Wiki.of(settings), excerpts, note=note, write=settings.write)
    if wants_json(as_json):
        print_json({"dry_run": not settings.write, "pages": pages})
    elif settings.write:
        for page in pages:
            click.echo(f"{'Added' if page.new else 'Already there:'} {printable(page.path)}")
    else:
        _preview(pages)


def _preview(pages: list[Draft]) -> None:
    for page in pages:
        click.secho(printable(page.path) + ("" if page.new else " (already there)"), bold=True)
        click.echo(printable(page.content))
    click.secho("Nothing was written. If this is fit to keep, add --write.", bold=True)
