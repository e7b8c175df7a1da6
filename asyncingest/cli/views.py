"""What `search` and `list` share: their filters, and how an episode is introduced."""

import functools
from typing import TYPE_CHECKING, Any

import click

from asyncingest.cli.options import Function, together, value
from asyncingest.cli.terminal import printable
from asyncingest.search.episodes import Entry
from asyncingest.search.filters import Filters
from asyncingest.search.schema import EVIDENCE

if TYPE_CHECKING:
    from rich.text import Text

_filter_options = together(
    value("--tool", "TOOL", "Only this tool's episodes (repeatable).", multiple=True),
    value("--project", "PATH", "Only those of the project at PATH."),
    value("--since", "DATE", "From this day, month or year (UTC), like 2026-09."),
    value("--until", "DATE", "Up to the end of this day, month or year."),
    click.option(
        "--evidence",
        type=click.Choice(EVIDENCE),
        multiple=True,
        help="Only those that state this (repeatable).",
    ),
)


def with_filters(function: Function) -> Function:
    """Add the filter options, and call *function* with `filters`."""

    @functools.wraps(function)
    def run(tool: tuple[str, ...], **options: Any) -> Any:
        named = {key: options.pop(key) for key in ("project", "since", "until", "evidence")}
        return function(filters=Filters(tools=tool, **named), **options)

    return _filter_options(run)


def limit_option(default: int) -> Function:
    return click.option(
        "-n",
        "--limit",
        type=click.IntRange(1),
        metavar="N",
        default=default,
        show_default=True,
        help="Show at most N.",
    )


def heading(entry: Entry) -> "Text":
    from rich.text import Text

    copies = f"+{entry.duplicates} duplicate{'s' * (entry.duplicates > 1)}"
    parts = (
        ((entry.episode_key or entry.candidate_id)[:10], "yellow"),
        (entry.created_at[:10], "dim"),
        (entry.tool, "cyan"),
        (entry.topic, "bold"),
        (" ".join(entry.evidence), "green"),
        (copies if entry.duplicates else "", "dim"),
    )
    return Text("  ").join(Text(printable(text), style) for text, style in parts if text)
