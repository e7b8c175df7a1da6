"""The `redact` command."""

import sys
from collections.abc import Iterator

import click

from asyncingest import log
from asyncingest.cli.options import with_settings
from asyncingest.cli.terminal import print_json, printable
from asyncingest.errors import IngestError
from asyncingest.privacy.gate import Gate, Tally
from asyncingest.privacy.stream import redact_stream
from asyncingest.settings import Settings

_BLOCK = 1 << 16


@click.command("redact")
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@with_settings
def command(settings: Settings, as_json: bool, files: tuple[str, ...]) -> None:
    """Print FILES, or standard input, with placeholders for what is private.

    The files are not changed. With --json, print a line for each: its text and its redactions.
    """
    gate, total = Gate(settings.privacy), Tally()
    for file in files or ("-",):
        tally = Tally()
        pieces = redact_stream(gate, _blocks(file), tally)
        if as_json:
            text = _as_bytes("".join(pieces)).decode(errors="replace")
            print_json({"text": text, "redactions": tally.redactions})
        else:
            for piece in pieces:
                sys.stdout.buffer.write(
                    _as_bytes(printable(piece) if sys.stdout.isatty() else piece)
                )
            sys.stdout.buffer.flush()
        total.redactions.update(tally.redactions)
    log.event("text_redacted", redactions=dict(total.redactions))


def _blocks(file: str) -> Iterator[str]:
    """Read *file* so that line ends, and bytes that are not UTF-8, come out as they went in."""
    source = sys.stdin.fileno() if file == "-" else file
    with open(
        source, encoding="utf-8", errors="surrogateescape", newline="", closefd=file != "-"
    ) as stream:
        while block := stream.read(_BLOCK):
            if "\0" in block:
                raise IngestError(
                    "The input holds NUL bytes, so it is UTF-16 or binary, in which no rule can "
                    "find a secret. Convert it to UTF-8, for example with iconv."
                )
            yield block


def _as_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
