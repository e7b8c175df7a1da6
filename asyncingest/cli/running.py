"""Run an engine coroutine from the command line, so that a signal stops it cleanly and soon."""

import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio
import msgspec

from asyncingest import log
from asyncingest.settings import Settings

Result = TypeVar("Result")

_SIGNALS = signal.SIGINT, signal.SIGTERM
_GRACE_SECONDS = 1.5
_WATCH_STEP_SECONDS = 10
_SHOW_CURSOR = b"\x1b[?25h\n"


def beside_watch(settings: Settings) -> Settings:
    """Wait for the lock unless told how long to: `watch` holds it only while it writes."""
    return msgspec.structs.replace(settings, wait=settings.wait or _WATCH_STEP_SECONDS)


def run_until_signal(work: Callable[[], Awaitable[Result]]) -> Result:
    """Return what *work* does. On Ctrl-C or SIGTERM cancel it, and exit as a shell expects."""

    async def race() -> Result | Exception | signal.Signals:
        ending: list[Result | Exception | signal.Signals] = []

        async def attempt() -> None:
            try:
                ending.append(await work())
            except Exception as error:  # Returned, so that no exception group wraps it.
                ending.append(error)
            tasks.cancel_scope.cancel()

        with anyio.open_signal_receiver(*_SIGNALS) as signals:
            for number in _SIGNALS:  # The receiver still hears of it, through its wake-up pipe.
                signal.signal(number, _start_countdown)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(attempt)
                ending.append(await anext(signals))
                tasks.cancel_scope.cancel()
        return ending[-1]

    ending = anyio.run(race)
    if isinstance(ending, Exception):
        raise ending
    if isinstance(ending, signal.Signals):
        log.event("run_interrupted", "warning", signal=ending.name)
        sys.exit(128 + ending)
    return ending


def _start_countdown(number: int, _: object) -> None:
    """Cancellation waits for the next ``await``, which a long comparison may be far from."""
    timer = threading.Timer(_GRACE_SECONDS, _exit_now, [signal.Signals(number)])
    timer.daemon = True
    timer.start()


def _exit_now(cause: signal.Signals) -> None:
    """To the ledger this is a kill, which it survives. Workers notice and end by themselves."""
    try:
        log.event("run_interrupted", "warning", signal=cause.name)
        if os.isatty(2):
            os.write(2, _SHOW_CURSOR)
    finally:
        os._exit(128 + cause)
