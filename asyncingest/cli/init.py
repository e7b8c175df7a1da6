"""``asyncingest init``"""

import click

from asyncingest.cli.options import with_settings
from asyncingest.cli.terminal import print_json, printable, wants_json
from asyncingest.settings import Settings
from asyncingest.wiki import changes
from asyncingest.wiki.layout import Wiki


@click.command("init")
@click.option("--write", is_flag=True, hidden=True)  # Implied, and harmless out of habit.
@with_settings
def command(settings: Settings, as_json: bool) -> None:
    """Start a wiki under the repo root. It only adds missing files, and needs no --write."""
    wiki = Wiki.of(settings)
    with changes.locked(wiki):
        created = list(map(wiki.name, changes.start(wiki)))
    if wants_json(as_json):
        print_json({"created": created})
    else:
        lines = [f"Created {printable(name)}" for name in created]
        click.echo("\n".join(lines) or "The wiki is already there.")
