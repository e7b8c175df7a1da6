"""Start the command line as a process, with some code of a test's run in it first."""

import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from textwrap import dedent

import psutil

from tests.engine.waiting import eventually
from tests.ledgers import ARGUMENTS
from tests.support import COMMAND

ON_READ = """
import dataclasses
from asyncingest.sources import registry

real = registry.adapter("omp")
registry.adapters()["omp"] = dataclasses.replace(
    real, read=lambda item: (on_read(item.path), real.read(item))[1]
)
"""
"""Calls the prelude's `on_read` before each OMP file, in workers too."""


@contextmanager
def started(*options, prelude="", prefix=(), **streams):
    """Run an ingest in a session of its own, and check that no worker outlives it."""
    hooks = Path("hooks").absolute()
    hooks.mkdir(exist_ok=True)
    (hooks / "sitecustomize.py").write_text(dedent(prelude) + ON_READ * ("on_read" in prelude))
    path = os.pathsep.join(filter(None, [str(hooks), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    command = [*prefix, *COMMAND, *map(str, (*ARGUMENTS, *options))]
    with subprocess.Popen(
        command, text=True, env=environment, start_new_session=True, **streams
    ) as process:
        try:
            yield process
        finally:
            process.kill()
    eventually(lambda: not _alive_in(process.pid))


def finished(*options, **how):
    """Return the exit code, stdout and stderr."""
    with started(*options, **how) as process:
        output, log = process.communicate(timeout=120)
    return process.returncode, output, log


def _alive_in(session):
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getsid(pid) == session and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                return True
    return False
