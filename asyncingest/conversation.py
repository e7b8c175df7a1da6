"""A visible message, as every stage passes it on, and its time."""

from datetime import UTC, datetime
from typing import Literal

import msgspec

Role = Literal["user", "assistant"]

# ISO 8601, or seconds or milliseconds since the epoch. Few times are kept, so they stay raw.
RawTime = str | int | float | None

_MILLISECONDS_FROM = 1e11  # As seconds this is the year 5138, as milliseconds 1973.


class Message(msgspec.Struct, gc=False):
    role: Role
    text: str
    line: int = 0
    """Its line, or row, in the source, from 1."""
    time: RawTime = None
    continued: bool = False
    """The text is the rest of a message whose start is elsewhere, so it has no opening to judge."""


def utc(time: RawTime) -> str:
    """Write *time* like ``2026-08-12T00:00:00.000Z``, or as ``""`` if it is none."""
    try:
        if isinstance(time, str):
            moment = datetime.fromisoformat(time)
            if time[4:20:3] == "--T::." and time[23:] == "Z":  # As most tools write it.
                return time
            # Without a zone it is taken as UTC, so that a ledger is the same on every machine.
            moment = moment.astimezone(UTC) if moment.tzinfo else moment
        elif time:
            moment = datetime.fromtimestamp(time / 1000 if time > _MILLISECONDS_FROM else time, UTC)
        else:
            return ""
    except (ValueError, OverflowError, OSError):
        return ""
    return moment.isoformat(timespec="milliseconds")[:23] + "Z"


def now() -> str:
    return utc(datetime.now(UTC).timestamp())
