"""The event log: JSON lines for monitoring, readable lines for a person. See docs/logs.md.

Events carry hashes, counts and codes. Even a decoder's message can quote its input, so no
exception's text is ever logged.
"""

import functools
import os
import sys
import traceback
from collections.abc import MutableMapping
from contextlib import suppress
from typing import Any, Literal

import msgspec

from asyncingest.conversation import now
from asyncingest.errors import UsageError
from asyncingest.settings import Settings

Level = Literal["debug", "info", "warning", "error"]

RUN_ID = f"kb-ingest-{now()[:10]}-{os.urandom(4).hex()}"

_settings: Settings | None = None


def configure(settings: Settings) -> None:
    """Send events to stderr. Until then they follow the program's own structlog setup."""
    global _settings
    if settings.log_file:
        try:
            _append(settings.log_file, b"")
        except OSError as error:
            raise UsageError(f"Cannot open the log: {error.strerror}. Check --log-file.") from None
    _settings = settings
    _logger.cache_clear()


def is_json() -> bool:
    chosen = _settings.log_format if _settings else "auto"
    return chosen == "json" or (chosen == "auto" and not sys.stderr.isatty())


def event(name: str, level: Level = "info", **fields: object) -> None:
    getattr(_logger(), level)(name, **fields)


def failed(code: str, message: str) -> None:
    """Report why a command stops."""
    if _settings is None:
        configure(Settings())
    event("command_failed", "error", code=code, message=message)


def crashed(error: BaseException) -> None:
    """Report a fault of ours by where it happened, without its message or any local value."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    frames = traceback.extract_tb(error.__traceback__)[-5:]
    where = " > ".join(f"{os.path.basename(frame.filename)}:{frame.lineno}" for frame in frames)
    failed("internal_error", f"{type(error).__name__} at {where}. Please report this fault.")


@functools.cache
def _logger() -> Any:
    import structlog  # Slow to import, and most commands log nothing.

    if _settings is None:
        return structlog.get_logger("asyncingest", run_id=RUN_ID)
    return structlog.wrap_logger(
        structlog.ReturnLogger(),
        processors=[structlog.processors.add_log_level, _write],
        wrapper_class=structlog.make_filtering_bound_logger(_settings.log_level),
    ).bind()


def _write(_: object, __: str, fields: MutableMapping[str, Any]) -> str:
    level, name = fields.pop("level"), fields.pop("event")
    head = {"timestamp": now(), "level": level, "run_id": RUN_ID, "event": name}
    line = msgspec.json.encode({**head, **fields}) + b"\n"
    # A closed pipe or a full log disk must not stop the ledger from being written.
    with suppress(OSError):
        if _settings and _settings.log_file:
            _append(_settings.log_file, line)
    with suppress(OSError):
        sys.stderr.write(line.decode() if is_json() else _readable(level, name, fields))
        sys.stderr.flush()
    return ""


def _readable(level: str, name: str, fields: MutableMapping[str, Any]) -> str:
    details = fields.get("message") or f"{name} " + " ".join(f"{k}={v}" for k, v in fields.items())
    return f"{level}: {details}\n"


def _append(path: os.PathLike[str], line: bytes) -> None:
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(line)
