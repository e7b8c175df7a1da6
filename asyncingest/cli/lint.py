"""``asyncingest lint``"""

import click

from asyncingest.cli.options import with_settings
from asyncingest.cli.terminal import print_json, printable, wants_json
from asyncingest.settings import Settings
from asyncingest.wiki.layout import Wiki
from asyncingest.wiki.lint import lint


@click.command("lint")
@with_settings
def command(settings: Settings, as_json: bool) -> int:
    """Check the wiki's evidence, notes, index and log. Exits with 1 if anything is wrong."""
    report = lint(Wiki.of(settings))
    if wants_json(as_json):
        print_json(report)
    else:
        for problem in report.errors:
            click.echo(f"{click.style(problem.error, 'red', bold=True)}: {printable(problem.path)}")
            click.echo(f"  {printable(problem.remedy)}")
        counts = f"Raw files: {report.raw_files}. Notes: {report.notes}."
        click.echo(f"{counts} Errors: {len(report.errors) or 'none'}.")
    return 0 if report.ok else 1
