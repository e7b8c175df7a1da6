"""Wait for another process without timing it."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

_DEADLINE_SECONDS = 60


def eventually(condition):
    """Return the first true value of *condition*."""
    deadline = time.monotonic() + _DEADLINE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


@contextmanager
def running(*command, **how):
    """Start a process. It and its children are killed at the end, so leaving cannot hang."""
    with subprocess.Popen(list(map(str, command)), text=True, process_group=0, **how) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
