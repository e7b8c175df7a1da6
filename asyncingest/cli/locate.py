"""``asyncingest locate``."""

import click
import msgspec

from asyncingest.cli import options
from asyncingest.cli.terminal import print_json, printable, wants_json
from asyncingest.settings import Settings


@click.command()
@click.argument("key", metavar="ID")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@options.place_options
@options.with_settings
def command(settings: Settings, as_json: bool, key: str) -> None:
    """Find the file and lines that ID stands for, in the usual places or under the PATHs.

    ID is a unique prefix of a source_key, as in the log, or of a candidate_id or episode_key.
    """
    import anyio

    from asyncingest.upkeep.locate import locate

    found = anyio.run(locate, settings, key)
    fields = msgspec.structs.asdict(found)
    if wants_json(as_json):  # JSON cannot hold a file name that is not UTF-8.
        return print_json({k: printable(v) if isinstance(v, str) else v for k, v in fields.items()})
    lines = ":{}-{}".format(*found.lines) if found.lines else ""
    click.echo(printable(" > ".join(filter(None, (found.path, found.member, found.part))) + lines))
    if found.project:
        click.echo(printable(f"{found.tool} session in {found.project}"))
    if found.is_changed:
        click.echo("It has changed since it was ingested.")
    return None
