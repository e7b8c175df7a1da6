"""Each case of the shared awkward inputs, from the command line to the ledger's files."""

import json
import runpy
import subprocess
import sys

import pytest

from tests.ledgers import assert_sound, snapshot
from tests.support import SHARED, needs_shared, rows

pytestmark = needs_shared

AWKWARD = runpy.run_path(str(SHARED / "awkward_inputs.py")) if SHARED.is_dir() else {}
CASES = AWKWARD["cases"]() if AWKWARD else {}
BAD_RECORDS = {"zeroed-block": 1, "bad-line-holds-a-secret": 1}

# One process takes all the command lines, as starting it costs more than all of them.
INGEST_EACH = """
import sys
from asyncingest.cli.main import group

for home in sys.argv[1:]:
    arguments = ["--home", home, "--output-dir", home + "/out", "--write"]
    assert group(arguments, standalone_mode=False) == 0
"""


@pytest.fixture(scope="module")
def ingested(tmp_path_factory):
    """Return the folder of the homes, each one's summary, and the log."""
    root = tmp_path_factory.mktemp("awkward")
    AWKWARD["write"](root, CASES)
    command = [sys.executable, "-c", INGEST_EACH, *CASES]
    done = subprocess.run(command, cwd=root, capture_output=True, check=True, timeout=120)
    summaries = map(json.loads, done.stdout.splitlines())
    return root, dict(zip(CASES, summaries, strict=True)), done.stderr


@pytest.mark.parametrize("name", CASES)
def test_the_conversation_is_kept_once_and_nothing_else_is_written(name, ingested):
    root, summaries, log = ingested
    case, ledger = CASES[name], root / name / "out"
    assert summaries[name]["processed"] == len(case.files)
    assert summaries[name]["bad_records"] == BAD_RECORDS.get(name, 0)
    text = "\n".join(row["text"] for row in rows(ledger / "candidates.jsonl"))
    assert [text.count(phrase) for phrase in case.keep] == [1] * len(case.keep)
    written = log + b"".join(content for content, _ in snapshot(ledger).values())
    assert [phrase for phrase in case.drop if phrase.encode() in written] == []
    assert_sound(ledger)
