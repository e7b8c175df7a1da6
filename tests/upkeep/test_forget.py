"""Forgetting, exclusions, the user's own rules and `audit`."""

import json
import shutil

import anyio
import pytest

import asyncingest
from tests.support import ANSWER, ASK, cli, jsonl, omp_turns, rows, write_session

MARKER = "zanzibarian"


@pytest.fixture
def home(tmp_path):
    write_session(tmp_path / "home", "kept", cwd="/srv/shop")
    write_session(tmp_path / "home", "secret", f"{ASK} {MARKER}", ANSWER, cwd="/srv/clients/a")
    return tmp_path / "home"


@pytest.fixture
def ledger(tmp_path):
    return tmp_path / ".agent/kb-ingest"


def run(*arguments, status=0):
    done = cli(*arguments)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout) if done.stdout else done.stderr


def ingest(home):
    return anyio.run(lambda: asyncingest.ingest(home=[home], write=True))


def holds_marker(ledger):
    return any(MARKER.encode() in file.read_bytes().lower() for file in ledger.iterdir())


def marked(ledger):
    return next(row for row in rows(ledger / "candidates.jsonl") if MARKER in row["text"])


@pytest.mark.parametrize("field", ["source_key", "candidate_id", "episode_key"])
def test_a_forgotten_source_leaves_every_file_until_it_is_undone(home, ledger, field):
    ingest(home)
    run("search", MARKER)
    key = marked(ledger)[field][:12]
    assert run("forget", key)["candidates"] == 1
    assert holds_marker(ledger)

    run("forget", key, "--write")
    assert not holds_marker(ledger)
    with next(home.rglob("secret.jsonl")).open("ab") as file:
        file.write(omp_turns("It grows."))
    assert ingest(home).candidates == 1
    assert not holds_marker(ledger)

    run("forget", "--undo", key, "--write")
    assert ingest(home).candidates == 2


def test_a_forgotten_session_stays_out_when_it_moves_to_another_project(home, ledger):
    ingest(home)
    run("forget", marked(ledger)["source_key"], "--write")
    write_session(home, "secret", f"{ASK} {MARKER}", ANSWER, cwd="/srv/elsewhere")
    ingest(home)
    assert not holds_marker(ledger)


def test_a_forgotten_project_keeps_its_new_sessions_out_too(home, ledger):
    ingest(home)
    assert "no project" in run("forget", "--project", "/srv/typo", "--write", status=1)
    assert len(run("forget", "--project", "/srv/clients/a/", "--write")["source_keys"]) == 1
    write_session(home, "later", f"{MARKER} {ASK}", ANSWER, cwd="/srv/clients/a")
    ingest(home)
    assert not holds_marker(ledger)
    run("forget", "--undo", "--project", "/srv/clients/a", "--write")
    assert ingest(home).candidates == 3


def test_undoing_a_project_leaves_out_what_was_forgotten_by_itself(home, ledger):
    write_session(home, "plain", cwd="/srv/clients/a")
    ingest(home)
    run("forget", marked(ledger)["episode_key"], "--write")
    [plain] = run("forget", "--project", "/srv/clients/a", "--write")["source_keys"]
    assert "--project" in run("forget", "--undo", plain, "--write", status=1)
    run("forget", "--undo", "--project", "/srv/clients/a", "--write")
    assert ingest(home).candidates == 2
    assert not holds_marker(ledger)


@pytest.mark.parametrize("glob", ["clients", "*/cli*/a"])
def test_an_exclusion_removes_a_project_and_is_not_dropped_by_accident(home, ledger, glob):
    ingest(home)
    assert run("--home", home, "--write", "--exclude-project", glob)["candidates"] == 1
    assert not holds_marker(ledger)
    assert "--relax-rules" in run("--home", home, "--write", status=1)
    assert run("--home", home, "--write", "--relax-rules")["candidates"] == 2


def test_a_new_term_is_found_by_audit_and_reaches_sources_that_are_gone(tmp_path, home, ledger):
    ingest(home)
    run("search", MARKER)
    assert run("audit") == {"candidates": 2, "findings": []}
    shutil.rmtree(home / ".omp")
    (tmp_path / "asyncingest.toml").write_text(f'[privacy]\nterms = ["{MARKER}"]\n')
    found = cli("audit")
    assert found.returncode == 1
    assert marked(ledger)["candidate_id"] in found.stdout
    assert MARKER not in found.stdout + found.stderr

    assert ingest(home).candidates == 2
    assert not holds_marker(ledger)
    assert run("audit")["findings"] == []
    assert run("verify")


def test_a_secret_edited_into_a_derived_field_is_found_and_removed(home, ledger):
    ingest(home)
    path = ledger / "candidates.jsonl"
    path.write_bytes(jsonl(*(row | {"root_cause": "password=tr0ub4dor"} for row in rows(path))))
    assert {found["field"] for found in run("audit", status=1)["findings"]} == {"root_cause"}
    assert ingest(home).unchanged == 2
    assert b"tr0ub4dor" not in path.read_bytes()
