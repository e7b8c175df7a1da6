"""A message of many megabytes passes the gate in pieces, to the same effect as whole."""

import tracemalloc

import pytest

from asyncingest.engine import step
from asyncingest.privacy import huge, stream
from tests.ledgers import HOME, LEDGER, assert_sound, manifest, run, skip_syncs
from tests.support import ANSWER, ASK, rows, write_session

LINES = "".join(f"  step {number} of the build is done\n" for number in range(300))
KEY = "-----BEGIN PRIVATE KEY-----\n" + ("QUJD" * 16 + "\n") * 300 + "-----END PRIVATE KEY-----\n"
BLOCK = f"<system-reminder>\n{LINES * 3}walnut\n</system-reminder>\n"


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    skip_syncs(monkeypatch)
    monkeypatch.setattr(step, "_GATE_CHUNK", 10_000)
    monkeypatch.setattr(huge, "_SLICE", 1000)
    monkeypatch.setattr(stream, "CHUNK", 8000)
    monkeypatch.setattr(stream, "LOOKAHEAD", 500)


def outcome(folder):
    run(folder, max_text=0)
    assert_sound(folder)
    text = "".join(
        row["text"].removeprefix("[user] ") if row["continued"] else "\n" + row["text"]
        for row in rows(folder / "candidates.jsonl")
    )
    [row] = manifest(folder)
    return text, row["redactions"], row["dropped"]


@pytest.mark.parametrize(
    "text",
    [
        f"\n {LINES}\N{ROCKET} in /home/dev/shop\n{LINES}{KEY}{LINES}\n\n",
        f"{LINES}{BLOCK}{LINES}",
        f"\nThis session is being continued from\n{LINES * 3}",
        LINES.replace("\n", "") * 3,
    ],
    ids=["secrets", "injected", "machine_written", "one_line"],
)
def test_the_pieces_join_to_what_the_whole_would_give(text, monkeypatch):
    write_session(HOME, "s", ASK, ANSWER, text, ANSWER)
    whole = outcome(LEDGER.with_name("whole"))
    monkeypatch.setattr(step, "HUGE", 20_000)
    assert outcome(LEDGER) == whole


@pytest.mark.parametrize("line_end", ["\n", " "])
def test_redaction_makes_no_copy_of_it(line_end, monkeypatch):
    monkeypatch.setattr(step, "HUGE", 20_000)
    write_session(HOME, "s", "See /home/dev/shop. " * 9)
    run()  # Imports and compiles all that a run needs.
    text = f"{LINES}See /home/dev/shop\n" * 60 + "\N{ROCKET}\n"
    text = text.replace("\n", line_end)
    write_session(HOME, "s", text)
    tracemalloc.start()
    run("measured", max_text=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * len(text)  # Decoding it takes eight bytes a character, and a copy four.
