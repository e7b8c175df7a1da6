"""The event log: JSON lines for monitoring, readable lines for a person. See docs/logs.md.

Events carry hashes, counts and codes. Even a decoder's message can quote its input, so no
exception's text is ever logged, nor any library's.
"""

import functools
import logging
import os
import sys
import threading
import warnings
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager, suppress
from traceback import walk_tb
from typing import Any, Literal

import msgspec

from asyncingest.conversation import now
from asyncingest.errors import UsageError
from asyncingest.settings import Settings

Level = Literal["debug", "info", "warning", "error"]

RUN_ID = f"kb-ingest-{now()[:10]}-{os.urandom(4).hex()}"

_FRAMES = 5

_settings: Settings | None = None
_is_terminal = False
_hushed: tuple[str, ...] = ()


def configure(settings: Settings) -> None:
    """Take over stderr. Until then events follow the program's setup of structlog or logging."""
    global _settings, _is_terminal
    if settings.log_file:
        try:
            _append(settings.log_file, b"")
        except OSError as error:
            raise UsageError(f"Cannot open the log: {error.strerror}. Check --log-file.") from None
    _settings, _is_terminal = settings, bool(sys.stderr and sys.stderr.isatty())
    _logger.cache_clear()
    # With a handler on the root logger, libraries add none of their own.
    logging.getLogger().addHandler(_LIBRARIES)
    warnings.showwarning = _warned
    sys.unraisablehook = threading.excepthook = _ignored


def is_json() -> bool:
    chosen = _settings.log_format if _settings else "auto"
    return chosen == "json" or (chosen == "auto" and not _is_terminal)


def event(name: str, level: Level = "info", **fields: object) -> None:
    getattr(_logger(), level)(name, **fields)


@contextmanager
def hushed(*names: str) -> Iterator[None]:
    """Keep events off stderr while a display shows the same. The log file still gets them."""
    global _hushed
    _hushed = () if _settings and _settings.log_level == "debug" else names
    try:
        yield
    finally:
        _hushed = ()


def failed(code: str, message: str) -> None:
    """Report why a command stops."""
    if _settings is None:
        configure(Settings())
    event("command_failed", "error", code=code, message=message)


def crashed(error: BaseException) -> None:
    """Report a fault of ours by where it happened, without its message or any local value."""
    failed("internal_error", f"{_whereabouts(error)}. Please report this fault.")


def first_cause(error: BaseException) -> BaseException:
    """Take a task's exception out of the groups that wrap it."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _whereabouts(error: BaseException) -> str:
    error = first_cause(error)
    frames = [
        f"{os.path.basename(frame.f_code.co_filename)}:{line}"
        for frame, line in walk_tb(error.__traceback__)
    ]
    return f"{type(error).__name__} at {' > '.join(frames[-_FRAMES:])}"


class _Libraries(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level: Level = "error" if record.levelno >= logging.ERROR else "warning"
        event("library_logged", level, logger=record.name)


_LIBRARIES = _Libraries(logging.WARNING)


def _warned(
    message: object, category: type, filename: str, lineno: int, *_: Any, **__: Any
) -> None:
    where = f"{os.path.basename(filename)}:{lineno}"
    event("warning_issued", "warning", category=category.__name__, where=where)


def _ignored(raised: Any) -> None:
    """Report an exception that ended a thread, or that a finaliser could not raise."""
    with suppress(Exception):  # At exit, logging itself may be gone.
        event("exception_ignored", "error", where=_whereabouts(raised.exc_value))


@functools.cache
def _logger() -> Any:
    with _without_rich():
        import structlog  # Slow to import, and most commands log nothing.

    if _settings is None and structlog.is_configured():
        return structlog.get_logger("asyncingest", run_id=RUN_ID)
    if _settings is None:  # structlog's own default would print to the program's stdout.
        as_text = structlog.processors.KeyValueRenderer(key_order=["event"])
        return structlog.wrap_logger(logging.getLogger("asyncingest"), [as_text], run_id=RUN_ID)
    return structlog.wrap_logger(
        structlog.ReturnLogger(),
        processors=[structlog.processors.add_log_level, _write],
        wrapper_class=structlog.make_filtering_bound_logger(_settings.log_level),
    ).bind()


@contextmanager
def _without_rich() -> Iterator[None]:
    """Two thirds of structlog's import is rich, for tracebacks that we never print."""
    modules: dict[str, Any] = sys.modules
    is_ours_to_hide = _settings is not None and "rich" not in modules
    if is_ours_to_hide:
        modules["rich"] = None
    try:
        yield
    finally:
        if is_ours_to_hide:
            del modules["rich"]


def _write(_: object, __: str, fields: MutableMapping[str, Any]) -> str:
    level, name = fields.pop("level"), fields.pop("event")
    if "message" in fields:  # It can name a path that the user typed, in any bytes.
        fields["message"] = "".join(
            c if c.isprintable() or c == "\n" else "\ufffd" for c in fields["message"]
        )
    head = {"timestamp": now(), "level": level, "run_id": RUN_ID, "event": name}
    line = msgspec.json.encode({**head, **fields}) + b"\n"
    # A closed pipe or a full log disk must not stop the ledger from being written.
    with suppress(OSError):
        if _settings and _settings.log_file:
            _append(_settings.log_file, line)
    with suppress(OSError):
        if sys.stderr and name not in _hushed:
            sys.stderr.write(line.decode() if is_json() else _readable(head, fields))
            sys.stderr.flush()
    return ""


def _readable(head: dict[str, str], fields: MutableMapping[str, Any]) -> str:
    if "message" in fields:
        return f"{head['level']}: {fields['message']}\n"
    details = (f"{name}={value}" for name, value in fields.items())
    return " ".join([head["timestamp"], f"{head['level']}:", head["event"], *details]) + "\n"


def _append(path: os.PathLike[str], line: bytes) -> None:
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(line)
