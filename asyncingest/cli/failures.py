"""End a command that cannot go on with one clear message and the right exit code."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from asyncingest.errors import IngestError, UsageError


@contextmanager
def reported() -> Iterator[None]:
    _stand_in_for_closed_streams()
    try:
        yield
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except click.ClickException as error:
        _fail("usage", f"{error.format_message()} See --help.", error.exit_code)
    except UsageError as error:
        _fail("usage", str(error), 2)
    except IngestError as error:
        _fail("cannot_run", str(error), 1)
    except OSError as error:
        name = f" ({os.path.basename(str(error.filename))})" if error.filename else ""
        _fail("io_error", f"{error.strerror}{name}. Check the path and the disk.", 1)
    except Exception as error:
        from asyncingest import log

        log.crashed(error)
        sys.exit(1)
    finally:
        _discard_what_cannot_be_written()


def _stand_in_for_closed_streams() -> None:
    """After ``>&-`` a ledger file could get the descriptor that a library prints to."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


def _discard_what_cannot_be_written() -> None:
    """Python would try again as it exits, and replace the exit code with 120."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _fail(code: str, message: str, status: int) -> None:
    from asyncingest import log

    log.failed(code, message)
    sys.exit(status)
