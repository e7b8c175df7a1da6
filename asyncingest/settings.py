"""Everything that a user can set. Flags beat variables, which beat the TOML file."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from asyncingest.errors import UsageError

Positive = Annotated[int, msgspec.Meta(ge=1)]
Count = Annotated[int, msgspec.Meta(ge=0)]
Seconds = Annotated[float, msgspec.Meta(ge=0)]

CONFIG_NAME = "asyncingest.toml"
VARIABLE_PREFIX = "ASYNCINGEST_"


class Rules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What a user adds to the built-in redaction rules."""

    patterns: dict[str, str] = {}
    """RE2 patterns by name."""
    terms: tuple[str, ...] = ()
    """Literal words to remove, such as a client's name."""
    allow: tuple[str, ...] = ()
    """Values to keep although a rule matches them."""


class WikiLayout(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Where the wiki's parts are, under the repo root. ``{locale}`` is the canonical locale."""

    locale: str = "zh-cn"
    raw: str = "src/content/raw"
    notes: str = "src/content/note"
    index: str = "src/content/information/{locale}/kb-index.md"
    log: str = "src/content/information/{locale}/kb-log.md"


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One run's settings. Each field is the flag, variable and TOML key of the same name."""

    repo_root: Path = Path()
    output_dir: Path | None = None
    write: bool = False
    wait: Seconds = 0

    paths: tuple[Path, ...] = ()
    home: tuple[Path, ...] = ()
    only: tuple[str, ...] = ()
    omp_sessions: Path | None = None
    opencode_db: Path | None = None
    codex_dir: Path | None = None
    prompt_history: Path | None = None
    hindsight_url: str | None = None
    skip_hindsight: bool = False

    concurrency: Positive = 8
    workers: Count | None = None
    scheduler: str | None = None
    checkpoint_every: Positive = 100
    max_text: Count = 120_000
    rehash: bool = False

    exclude_project: tuple[str, ...] = ()
    relax_rules: bool = False
    privacy: Rules = Rules()
    wiki: WikiLayout = WikiLayout()

    log_format: Literal["auto", "json", "text"] = "auto"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_file: Path | None = None
    metrics_file: Path | None = None

    @property
    def ledger_dir(self) -> Path:
        return self.output_dir or self.repo_root / ".agent" / "kb-ingest"


def load_settings(config: str | os.PathLike[str] | None = None, **options: Any) -> Settings:
    """Combine *options*, the ``ASYNCINGEST_*`` variables and the TOML file.

    :raises UsageError: naming the key that is unknown or has a wrong value
    """
    variables = _variables()
    config = config or variables.get("config")
    variables.pop("config", None)
    given = _convert(variables, "the ASYNCINGEST_* variables") | _convert(options, "the options")
    file = Path(config or given.get("repo_root", Path()) / CONFIG_NAME)
    stored = _read_config(file) if config or file.exists() else {}
    # Exclusions add up: one more on the command line must not let the configured ones back in.
    excluded = (*stored.get("exclude_project", ()), *given.get("exclude_project", ()))
    given["exclude_project"] = excluded
    return Settings(**stored | given)


def _variables() -> dict[str, Any]:
    lists = {name for name, default in _DEFAULTS.items() if default == ()}
    found = {
        name.removeprefix(VARIABLE_PREFIX).lower(): value
        for name, value in os.environ.items()
        if name.startswith(VARIABLE_PREFIX) and value
    }
    return {key: text.split(os.pathsep) if key in lists else text for key, text in found.items()}


def _read_config(file: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}. Check --config.") from None
    except UnicodeError:
        raise UsageError(f"{file} is not UTF-8, as TOML must be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file} is not valid TOML: {error}. Correct that line.") from None
    if "write" in table:
        raise UsageError(f"`write` cannot be set in {file}. Pass --write to each command.")
    return _convert(table, str(file), file.parent)


def _convert(values: dict[str, Any], origin: str, base: Path = Path()) -> dict[str, Any]:
    """Check *values* and give them their types. Relative paths start at *base*."""

    def to_path(_: type, value: str) -> Path:
        if value == "":  # An unset shell variable must not pass for the current folder.
            raise ValueError("Expected a path, got an empty text")
        return base / os.path.expanduser(value)

    try:
        checked = msgspec.convert(values, Settings, strict=False, dec_hook=to_path)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`").replace("Object contains unknown field", "No key")
        raise UsageError(f"{problem} in {origin}. See docs/configuration.md.") from None
    return {key: getattr(checked, key) for key in values}


_DEFAULTS = msgspec.structs.asdict(Settings())
