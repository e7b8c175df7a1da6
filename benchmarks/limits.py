"""Measure the peak memory of ingesting one huge session file, and one huge database."""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from benchmarks.measure import ASYNCINGEST, megabytes, print_table, usage
from benchmarks.talk import Talk, Turn
from benchmarks.writers import WRITERS

RECORD = 50_000_000
_DATABASE_SESSIONS = 200

# One emoji makes Python store every character of a text in four bytes. Last is its worst place.
RECORDS = {
    "tool output": ("tool", ""),
    "typed text": ("user", ""),
    "typed text with an emoji": ("user", "\N{ROCKET}\n"),
}


def _turns(talk: Talk, size: int, tool_output: int = 4000) -> Iterator[Turn]:
    """Yield *size* characters. A few MB are repeated, as inventing them all would take minutes."""
    block = list(talk.turns(min(size, 4_000_000), tool_output))
    for _ in range(max(1, size // sum(len(text) for _, text in block))):
        yield from block


def _session(
    talk: Talk, size: int, role: str, ending: str, tool_output: int = 4000
) -> Iterator[Turn]:
    paste = talk.text(15_000)
    record = (paste * (RECORD // len(paste) + 1))[:RECORD] + ending
    half = (size - RECORD) // 2
    return chain(_turns(talk, half, tool_output), [(role, record)], _turns(talk, half, tool_output))


def _cases(size: int):
    talk = Talk()
    for name, record in RECORDS.items():
        yield f"Session file; the record is {name}", "omp", [("s", _session(talk, size, *record))]
    each = list(_turns(talk, size // _DATABASE_SESSIONS))
    many = ((f"s{number}", each) for number in range(_DATABASE_SESSIONS))
    yield f"OpenCode database of {_DATABASE_SESSIONS} sessions", "opencode", many
    one = [("s", _session(talk, size, *RECORDS["tool output"], tool_output=50_000))]
    yield (
        "OpenCode database of one session, with tool outputs of 50 KB and the record",
        "opencode",
        one,
    )


def _rows(root: Path, size: int):
    home, ledger = root / "home", root / "ledger"
    for name, tool, sessions in _cases(size):
        WRITERS[tool](home, sessions)
        written = megabytes(home)
        peak, _ = usage(*ASYNCINGEST, "--home", home, "--output-dir", ledger, "--write")
        yield name, f"{written:,.0f}", f"{peak:.0f}"
        shutil.rmtree(home)
        shutil.rmtree(ledger)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks.limits", description=__doc__)
    parser.add_argument("--megabytes", type=int, default=2000, help="the size of each input")
    size = parser.parse_args().megabytes * 1_000_000
    with tempfile.TemporaryDirectory() as scratch:
        title = f"Huge inputs, with a record of {RECORD // 1_000_000} MB"
        print_table(title, ["Input", "MB", "Peak memory, MB"], _rows(Path(scratch), size))


if __name__ == "__main__":
    main()
