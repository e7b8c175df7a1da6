import json

import pytest

from asyncingest.ledger.verify import PROBLEMS, verify
from tests.ledgers import (
    HOME,
    LEDGER,
    assert_sound,
    edit_rows,
    interrupt,
    run,
    snapshot,
    state,
    talk,
)
from tests.support import cli, write_session

MANIFEST, CANDIDATES = "manifest.jsonl", "candidates.jsonl"
REJECTED, ARTICLES = "rejected.jsonl", "source-article-map.jsonl"
OTHER = "f" * 64


def setting(**fields):
    return lambda name: edit_rows(name, lambda row: row | fields)


def with_lines(change):
    def edit(name):
        lines = (LEDGER / name).read_bytes().splitlines(True)
        (LEDGER / name).write_bytes(b"".join(change(lines)))

    return edit


garble = with_lines(lambda lines: [*lines, b"walnut\n"])
double = with_lines(lambda lines: [lines[0], *lines])
reverse = with_lines(reversed)
empty = with_lines(lambda lines: [])

CASES = [
    *((name, garble, "damaged_line") for name in (MANIFEST, CANDIDATES, REJECTED, ARTICLES)),
    (MANIFEST, setting(content_hash=OTHER), "wrong_id"),
    (MANIFEST, setting(candidate_count=9), "wrong_count"),
    (MANIFEST, double, "doubled_row"),
    (MANIFEST, reverse, "out_of_order"),
    (CANDIDATES, setting(text="[user] walnut"), "wrong_id"),
    (CANDIDATES, setting(candidate_id=OTHER), "wrong_id"),
    (CANDIDATES, setting(episode_key=OTHER), "wrong_id"),
    (CANDIDATES, double, "doubled_row"),
    (CANDIDATES, reverse, "out_of_order"),
    (CANDIDATES, setting(source_key="walnut"), "unknown_source"),
    (CANDIDATES, setting(duplicate_of=OTHER), "unknown_candidate"),
    (CANDIDATES, setting(near_duplicate_of=OTHER), "unknown_candidate"),
    (CANDIDATES, setting(tool="codex"), "disagreement"),
    (REJECTED, setting(rejection_id=OTHER), "wrong_id"),
    (REJECTED, setting(source_key=OTHER), "unknown_source"),
    (REJECTED, empty, "disagreement"),
    (ARTICLES, setting(source_key=OTHER), "unknown_source"),
    (ARTICLES, setting(candidate_ids=[OTHER]), "disagreement"),
]


@pytest.fixture(autouse=True)
def written():
    write_session(HOME, "a", *talk("one", "two"))
    write_session(HOME, "b", *talk("one"))
    write_session(HOME, "short", "hi", "Hello.")
    run()


@pytest.mark.parametrize(("name", "edit", "problem"), CASES)
def test_a_fault_is_found_without_being_quoted_and_the_next_run_mends_it(name, edit, problem):
    expected = state()
    edit(name)
    result = verify(LEDGER)
    assert (name, problem) in {(finding.file, finding.problem) for finding in result.findings}
    assert "walnut" not in repr(result)
    run()
    assert state() == expected


def test_every_problem_has_a_case():
    assert {problem for _, _, problem in CASES} == PROBLEMS.keys()


def test_an_interrupted_run_is_no_finding():
    write_session(HOME, "a", *talk("three"))
    interrupt()
    assert verify(LEDGER).unfinished_run
    assert_sound()


def test_the_command_exits_1_on_a_finding_and_changes_nothing():
    done = cli("verify", "--output-dir", LEDGER)
    result = json.loads(done.stdout)
    assert (done.returncode, result["sources"], result["candidates"]) == (0, 3, 3)
    garble(CANDIDATES)
    before = snapshot()
    done = cli("verify", "--output-dir", LEDGER)
    finding = {"file": CANDIDATES, "problem": "damaged_line", "line": 4}
    assert (done.returncode, json.loads(done.stdout)["findings"]) == (1, [finding])
    assert snapshot() == before
