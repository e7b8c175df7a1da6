"""The entry point: finds the command, and turns failures into messages and exit codes."""

import atexit
import gc
import os
import sys
from importlib import import_module

import click

from asyncingest import __version__
from asyncingest.cli.failures import reported

# Each is the `command` of the module of that name, imported only when it runs.
COMMANDS = {
    "ingest": "Read sessions into the ledger (the default).",
    "watch": "Keep the ledger current as sessions grow.",
    "sources": "List each tool, where it was looked for and what was found.",
    "status": "Summarise the ledger.",
    "search": "Find episodes by their words.",
    "list": "List episodes.",
    "show": "Print an episode or its whole session.",
    "locate": "Find the file and lines that a key stands for.",
    "redact": "Redact standard input or files.",
    "audit": "Check the ledger against today's rules.",
    "forget": "Remove sources and keep them out.",
    "verify": "Check the ledger's ids, counts and cross-references.",
    "merge": "Join ledgers made on other machines.",
    "init": "Start a new wiki.",
    "promote": "Keep episodes in the wiki as evidence.",
    "lint": "Check the wiki.",
    "mcp": "Serve search, show and status to an agent.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"asyncingest.cli.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_known = args and args[0] in (*COMMANDS, "-h", "--help", "--version")
        if not args or (not is_known and (args[0].startswith("-") or os.path.exists(args[0]))):
            args = ["ingest", *args]
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(version)s")
def group() -> None:
    """Turn coding-agent sessions into a redacted ledger of knowledge candidates.

    With no command it ingests: see `asyncingest ingest --help`.
    Without --write, a command only reports what it would do to the ledger.
    """


def main() -> None:
    # Commands build many long-lived rows and hardly a cycle, so most collections find nothing.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # Or NumPy, here and in every worker, would spin up a thread per core for sums that we never do.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with reported():
        sys.exit(group(prog_name="asyncingest", standalone_mode=False))
