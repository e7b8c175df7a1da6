"""Time whole processes, and take the peak memory of a process with all its children."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
ASYNCINGEST = (sys.executable, "-m", "asyncingest")
REPEATS = 3


def start(command, **options) -> subprocess.Popen:
    """Start *command* with a scratch home, and none of the tools' variables."""
    scratch = Path(tempfile.gettempdir(), "asyncingest-bench-home")
    scratch.mkdir(exist_ok=True)
    environment = {"HOME": str(scratch), "PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    return subprocess.Popen(list(map(str, command)), env=environment, cwd=scratch, **quiet)


def seconds(*command, before: Callable[[], object] = lambda: None, repeats: int = REPEATS) -> float:
    """Return the best wall time of *command*. *before* prepares each run, and is not timed."""
    times = []
    for _ in range(repeats):
        before()
        started = time.perf_counter()
        _require_success(start(command))
        times.append(time.perf_counter() - started)
    return min(times)


def usage(*command) -> tuple[float, float]:
    """Return the peak summed PSS and the bytes written to files, in MB. It slows the run."""
    process = start(command)
    parent, peak, written = psutil.Process(process.pid), 0, 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [parent, *parent.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
            written = parent.io_counters().write_bytes
        time.sleep(0.01)
    _require_success(process)
    return peak / 1e6, written / 1e6


def floor(folder: Path) -> float:
    """Time a process that only reads and hashes every file in *folder*."""
    shared = SHARED / "hash_floor.py"
    return seconds(
        sys.executable, shared if shared.exists() else ROOT / "benchmarks/floor.py", folder
    )


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def print_table(title: str, headers: list[str], rows) -> None:
    """Print a Markdown table, a row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(headers)} |\n|{'---|' * len(headers)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def _require_success(process: subprocess.Popen) -> None:
    if process.wait():
        raise SystemExit(f"Exit status {process.returncode}: {' '.join(process.args)}")
