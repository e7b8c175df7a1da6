"""``asyncingest audit``."""

import click

from asyncingest.cli import options
from asyncingest.cli.terminal import print_json, print_table, wants_json
from asyncingest.settings import Settings


@click.command()
@options.with_settings
def command(settings: Settings, as_json: bool) -> int:
    """Check the ledger against today's rules, and exit 1 on a finding. No text is printed."""
    from asyncingest.upkeep.audit import audit

    result = audit(settings)
    if wants_json(as_json):
        print_json(result)
    elif result.findings:
        rows = (
            (f.file, (f.candidate_id or f.source_key)[:12] or f.line, f.field, ", ".join(f.rules))
            for f in result.findings
        )
        print_table("", ["File", "Id or line", "Field", "Rules"], rows)
        click.echo("\nRun `asyncingest --write` with this configuration to remove these.")
    else:
        click.echo(f"No rule matches any of {result.candidates:,} candidates.")
    return 1 if result.findings else 0
