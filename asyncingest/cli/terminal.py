"""Print results: JSON for a program, tables for a person."""

import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from rich.console import Console

# Controls, direction overrides and the halves of a file name that is not UTF-8.
_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def wants_json(as_json: bool) -> bool:
    return as_json or not sys.stdout.isatty()


def print_json(result: object) -> None:
    """Print *result* as one line."""
    sys.stdout.buffer.write(msgspec.json.encode(result) + b"\n")
    sys.stdout.buffer.flush()


def printable(text: str) -> str:
    """Make *text* safe to show: a terminal acts on none of it."""
    return re.sub(_UNSAFE, "\ufffd", text.replace("\r\n", "\n"))


def console(*, stderr: bool = False) -> "Console":
    """Return a console that reads no markup into strings."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_table(title: str, headers: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    from rich.table import Table

    table = Table(title=title or None, title_justify="left", title_style="bold", box=None)
    for header in headers:
        table.add_column(header, overflow="fold")
    table.show_header = any(column.header for column in table.columns)
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    console().print(table)
