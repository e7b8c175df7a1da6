"""``asyncingest forget``."""

import click

from asyncingest.cli import options
from asyncingest.cli.terminal import print_json, printable, wants_json
from asyncingest.errors import UsageError
from asyncingest.settings import Settings


@click.command()
@click.argument("keys", metavar="[KEY]...", nargs=-1)
@click.option(
    "--project", "projects", metavar="PATH", multiple=True, help="All of this project (repeatable)."
)
@options.flag("--undo", "Let them back in: the next run reads those that still exist.")
@options.write_option
@options.wait_option
@options.rule_options
@options.with_settings
def command(
    settings: Settings, as_json: bool, keys: tuple[str, ...], projects: tuple[str, ...], undo: bool
) -> None:
    """Remove sources from every file of the ledger, and keep them out of later runs.

    A KEY is a unique prefix of a source_key, candidate_id or episode_key. The whole source goes.
    """
    from asyncingest.cli.running import beside_watch, run_until_signal
    from asyncingest.upkeep.forget import forget, remember

    if not keys and not projects:
        raise UsageError("Name what to forget: a KEY from `search` or `list`, or --project PATH.")
    settings = beside_watch(settings)
    done = run_until_signal(lambda: (remember if undo else forget)(settings, keys, projects))
    if wants_json(as_json):
        return print_json(done)
    count = f"{len(done.source_keys)} source(s)"
    what = f"let {count} back in" if undo else f"forget {count} with {done.candidates} episode(s)"
    click.echo(f"Done: {what}." if settings.write else f"A dry run: --write would {what}.")
    click.echo("".join(f"  {key[:12]}\n" for key in done.source_keys), nl=False)
    if done.article_slugs:
        click.echo(printable(f"Wiki pages are left as they are: {', '.join(done.article_slugs)}"))
    return None
