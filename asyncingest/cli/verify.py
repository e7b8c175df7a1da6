"""``asyncingest verify``."""

import click

from asyncingest.cli import options
from asyncingest.cli.terminal import print_json, print_table, wants_json
from asyncingest.settings import Settings


@click.command()
@options.with_settings
def command(settings: Settings, as_json: bool) -> int:
    """Check the ledger's ids, counts and cross-references, and exit 1 on a finding.

    Nothing is changed, and no session text is printed.
    """
    from asyncingest.ledger.files import CACHE, DAMAGED
    from asyncingest.ledger.verify import PROBLEMS, verify

    result = verify(settings.ledger_dir)
    if wants_json(as_json):
        print_json(result)
    elif result.findings:
        rows = (
            (f.file, f.source_key[:12] or f.line or "", PROBLEMS[f.problem])
            for f in result.findings
        )
        print_table("", ["File", "Source or line", "Problem"], rows)
        click.echo(f"\nTo mend it, delete the ledger's {CACHE} and run `asyncingest --write`.")
    else:
        click.echo(f"{result.sources:,} sources and {result.candidates:,} candidates are sound.")
        if result.unfinished_run:
            click.echo("A run is under way or was interrupted. The next one finishes it.")
        if result.set_aside:
            click.echo(f"{result.set_aside:,} line(s) were set aside earlier, in {DAMAGED}.")
    return 1 if result.findings else 0
