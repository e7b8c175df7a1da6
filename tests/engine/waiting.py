"""Wait for another process without timing it."""

import time

_DEADLINE_SECONDS = 60


def eventually(condition):
    """Return the first true value of *condition*."""
    deadline = time.monotonic() + _DEADLINE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
