"""The options that commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

from asyncingest import log
from asyncingest.settings import Settings, load_settings

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]


def together(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda f, add: add(f), reversed(decorators), function)


def flag(name: str, help: str) -> Decorator:
    return click.option(name, is_flag=True, help=help)


def value(name: str, metavar: str, help: str, **extra: Any) -> Decorator:
    return click.option(name, metavar=metavar, help=help, **extra)


write_option = flag("--write", "Make the changes. Without it nothing is changed.")

wait_option = value(
    "--wait", "SECONDS", "Wait this long for another writer.", type=click.FloatRange(0)
)

rule_options = together(
    value("--exclude-project", "GLOB", "Keep projects with this path out.", multiple=True),
    flag("--relax-rules", "Go on without rules or exclusions that the ledger was written with."),
)

place_options = together(
    value("--home", "DIR", "Look under DIR, not your own home (repeatable).", multiple=True),
    value("--only", "TOOL", "Read only this tool (repeatable).", multiple=True),
    value("--omp-sessions", "DIR", "Where OMP's sessions are."),
    value("--opencode-db", "FILE", "Where OpenCode's database is."),
    value("--codex-dir", "DIR", "Where Codex's folder is."),
    value("--prompt-history", "FILE", "Where OpenCode's prompt history is."),
    value("--hindsight-url", "URL", "Read this Hindsight server."),
    flag("--skip-hindsight", "Do not read Hindsight."),
)

_common_options = together(
    value("--repo-root", "DIR", "The wiki's repository.  [default: .]"),
    value("--output-dir", "DIR", "The ledger.  [default: .agent/kb-ingest in the repo root]"),
    value("--config", "FILE", "TOML settings.  [default: asyncingest.toml in the repo root]"),
    click.option("--json", "as_json", is_flag=True, help="Print JSON, also on a terminal."),
    click.option("--log-format", type=click.Choice(["auto", "json", "text"])),
    click.option("--log-level", type=click.Choice(["debug", "info", "warning", "error"])),
    value("--log-file", "FILE", "Also append the log to FILE, as JSON."),
)


def with_settings(function: Function) -> Function:
    """Add the common options, and call *function* with `settings` and `as_json`.

    Every option named after a field of `Settings` goes into `settings`; others pass through.
    What *function* returns is the exit code.
    """

    @functools.wraps(function)
    def run(config: str | None, **options: Any) -> Any:
        named = {key: options.pop(key) for key in Settings.__struct_fields__ if key in options}
        given = {k: v for k, v in named.items() if v is not None and v is not False and v != ()}
        settings = load_settings(config, **given)
        log.configure(settings)
        return function(settings=settings, **options)

    return _common_options(run)
