"""Every adapter: ours, then those that other packages add through an entry point."""

import os
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from asyncingest.errors import IngestError, UsageError
from asyncingest.sources.adapter import Adapter

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT_GROUP = "asyncingest.sources"

# Modules of `tools`, each with a tuple `ADAPTERS`. The first to recognise a file reads it.
_MODULES = [
    "omp",
    "codex",
    "qwen",
    "claude_code",
    "copilot",
    "cursor",
    "opencode.adapters",
    "prompt_history",
    "hindsight",
    "gemini",
    "aider",
    "chatgpt",
    "claude_ai",
]


@cache
def adapters() -> dict[str, Adapter]:
    """Return every adapter by name.

    :raises IngestError: if a plugin is broken, as its sessions would otherwise seem to be gone
    """
    modules = [import_module(f"asyncingest.sources.tools.{name}") for name in _MODULES]
    found = {each.name: each for module in modules for each in module.ADAPTERS}
    for point in _entry_points():
        try:
            plugin = point.load()
        except Exception as error:
            raise _broken(point, f"cannot be loaded ({type(error).__name__}: {error})") from None
        if not isinstance(plugin, Adapter):
            raise _broken(point, "is not an Adapter")
        if found.setdefault(plugin.name, plugin) is not plugin:
            raise _broken(point, f"uses the name {plugin.name}, which is taken")
    return found


def adapter(name: str) -> Adapter:
    return adapters()[name]


def check_tool(tool: str, option: str) -> None:
    """:raises UsageError: if *tool*, given to *option*, is no adapter's"""
    tools = sorted({each.tool for each in adapters().values()})
    if tool not in tools:
        raise UsageError(f"{option} {tool} names no tool. Choose from: {', '.join(tools)}.")


def plugin_versions() -> list[str]:
    """Name each plugin and its version, without importing it."""
    return [f"{point.name}=={point.dist and point.dist.version}" for point in _entry_points()]


def _broken(point: "EntryPoint", problem: str) -> IngestError:
    package = point.dist.name if point.dist else point.module
    return IngestError(f"The source plugin {point.name} {problem}. Upgrade or uninstall {package}.")


@cache
def _entry_points() -> list["EntryPoint"]:
    # Importing `importlib.metadata` would be a tenth of an unchanged run, so look first.
    if not any(map(_declares_plugin, sys.path)):
        return []
    from importlib.metadata import entry_points

    return sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name)


def _declares_plugin(folder: str) -> bool:
    with suppress(OSError):
        for name in os.listdir(folder or "."):
            if name.endswith((".dist-info", ".egg-info")):
                path = os.path.join(folder, name, "entry_points.txt")
                with suppress(OSError), open(path, "rb", buffering=0) as file:
                    if ENTRY_POINT_GROUP.encode() in file.read():
                        return True
    return False
