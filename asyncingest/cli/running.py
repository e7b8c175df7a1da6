"""Run an engine coroutine from the command line, so that a signal stops it cleanly."""

import signal
import sys
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio

from asyncingest import log

Result = TypeVar("Result")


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

        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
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
