"""Run benchmark suites, and print their tables as Markdown."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import suites
from benchmarks.corpora import Corpora
from benchmarks.measure import ROOT, SHARED
from benchmarks.scaling import scaling


def _script(name: str):
    command = [sys.executable, "-m", f"benchmarks.{name}"]
    return lambda _: subprocess.run(command, cwd=ROOT, check=True)


SUITES = {
    "core": suites.core,
    "adapters": suites.adapters,
    "shapes": suites.shapes,
    "hindsight": suites.hindsight,
    "commands": suites.commands,
    "scaling": scaling,
    **{name: _script(name) for name in ("gate", "fields", "search", "operations", "limits")},
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"all, or any of: {', '.join(SUITES)}")
    parser.add_argument("--keep", type=Path, help="keep the corpora in this folder, and reuse them")
    options = parser.parse_args()
    names = list(SUITES) if options.suites == ["all"] else options.suites or ["core", "adapters"]
    if unknown := set(names) - SUITES.keys():
        parser.error(f"no such suite: {', '.join(unknown)}")
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}")
    if not SHARED.exists():
        print(
            "There is no ../shared: `large` and `many` are invented, so targets only roughly apply."
        )
    with tempfile.TemporaryDirectory() as scratch:
        corpora = Corpora((options.keep or Path(scratch)).absolute())
        corpora.root.mkdir(parents=True, exist_ok=True)
        for name in names:
            sys.stdout.flush()
            SUITES[name](corpora)


main()
