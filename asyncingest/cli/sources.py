"""`asyncingest sources`: where each tool was looked for, and what was found."""

import os
from collections import Counter
from collections.abc import Iterator

import click
from msgspec import Struct
from msgspec.structs import replace

from asyncingest.cli import terminal
from asyncingest.cli.options import place_options, with_settings
from asyncingest.errors import SOURCE_ERRORS, SourceError, error_code
from asyncingest.settings import Settings
from asyncingest.sources import archives, registry
from asyncingest.sources.adapter import Item
from asyncingest.sources.discovery import Discovery, Place, discover


@click.command()
@click.argument("paths", nargs=-1)
@place_options
@with_settings
def command(settings: Settings, as_json: bool) -> None:
    """List each tool, where it was looked for and what was found.

    With PATHS, list what those files, folders and archives hold, and what nothing recognises.
    """
    found = discover(settings)
    files: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    unrecognised, unreadable = list(found.unrecognised), {}
    for path, item in _files(found):
        if item.error:
            unreadable[path] = item.error
        elif item.adapter:
            tool = registry.adapter(item.adapter).tool
            files[tool] += 1
            sizes[tool] += item.size
        else:
            unrecognised.append(path)
    every_tool = dict.fromkeys(adapter.tool for adapter in registry.adapters().values())
    report = _Report(
        tools=[_Tool(tool, files[tool], sizes[tool]) for tool in settings.only or every_tool],
        places=[replace(place, path=_shown(place.path)) for place in found.places],
        unrecognised=[_shown(path) for path in unrecognised],
        unreadable={_shown(path): code for path, code in unreadable.items()},
    )
    if terminal.wants_json(as_json):
        terminal.print_json(report)
    else:
        _print(report, has_paths=bool(settings.paths))


class _Tool(Struct):
    tool: str
    files: int
    bytes: int


class _Report(Struct):
    tools: list[_Tool]
    places: list[Place]
    unrecognised: list[str]
    unreadable: dict[str, str]


def _files(found: Discovery) -> Iterator[tuple[str, Item]]:
    for origin in found.origins:
        size = sum(origin.stamp[::4]) if origin.stamp else 0
        if origin.adapter or origin.error:
            yield origin.path, Item(origin.adapter, origin.path, size=size, error=origin.error)
            continue
        try:
            for member in archives.items(origin.path, found.only):
                yield f"{origin.path}/{member.path}", member
        except (SourceError, OSError) as error:
            yield origin.path, Item("", origin.path, error=error_code(error))


def _shown(path: str) -> str:
    """Make a name that is not UTF-8 fit for JSON."""
    return os.fsencode(path).decode(errors="replace")


def _print(report: _Report, *, has_paths: bool) -> None:
    if has_paths:
        rows = [(t.tool, t.files, f"{t.bytes / 1e6:.1f}") for t in report.tools if t.files]
        terminal.print_table("Found", ("Tool", "Files", "MB"), rows or [("nothing", "", "")])
    else:
        places = []
        for tool in report.tools:
            own = [(p.path, _outcome(p)) for p in report.places if p.tool == tool.tool]
            way = "give --hindsight-url" if tool.tool == "hindsight" else "name it: ingest PATH"
            places += [(tool.tool, *place) for place in own or [(f"(nowhere; {way})", "")]]
        terminal.print_table("", ("Tool", "Looked in", "Found"), places)
    if report.unrecognised:
        terminal.print_table("Not recognised", ("",), zip(report.unrecognised))
    if report.unreadable:
        problems = ((path, SOURCE_ERRORS[code]) for path, code in report.unreadable.items())
        terminal.print_table("Not readable", ("", ""), problems)


def _outcome(place: Place) -> str:
    if "://" in place.path:
        return "a server"
    return f"{place.files} file{'s' * (place.files != 1)}" if place.exists else "not there"
