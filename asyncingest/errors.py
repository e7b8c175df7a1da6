"""Failures that a user can act on."""


class IngestError(Exception):
    """The command cannot go on. The message names cause and remedy, and quotes no session text."""


class UsageError(IngestError):
    """An option, variable or configuration key is wrong."""


class SourceError(IngestError):
    """One source cannot be read. The run goes on, and keeps that source's last good candidates."""

    def __init__(self, code: str) -> None:
        super().__init__(SOURCE_ERRORS[code])
        self.code = code


# Only these codes reach the ledger and the log: a library's message can quote its input.
SOURCE_ERRORS = {
    "source_changed_during_read": "It kept changing while it was read. Run again.",
    "permission_denied": "It may not be read. Grant read access, then run again.",
    "unreadable": "The system could not read it. Check the disk and the path, then run again.",
    "wrong_format": "It is not in its tool's format. Restore it, or move it elsewhere.",
    "corrupt": "Its compression, archive or database is damaged or cut short. Copy it again.",
    "too_large": "It is past a limit in docs/sources.md. Unpack or split it.",
    "database_locked": "Another program holds its database locked. Run again later.",
    "server_unreachable": "The server did not answer. Check the URL and that it is running.",
    "server_refused_key": "The server refused the key. Set HINDSIGHT_API_KEY.",
    "server_error": "The server answered with an error. Check the URL and the server's log.",
    "listing_incomplete": "The server listed fewer items than it counts. Run again.",
    "worker_died": "Reading it killed a worker. Check free memory, then run again.",
    "internal_error": "Its reader has a fault. Please report the tool and its version.",
}


def error_code(error: BaseException) -> str:
    """Name any failure to read a source by one of `SOURCE_ERRORS`."""
    match error:
        case SourceError():
            return error.code
        case PermissionError():
            return "permission_denied"
        case OSError():
            return "unreadable"
    return "internal_error"
