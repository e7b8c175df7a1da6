"""The contract's test anchors on identity, reuse, filtering and checkpoints."""

import hashlib
import json
import stat
import time

import pytest

import asyncingest
from asyncingest.stamps import is_settled, take_stamp
from tests.support import ANSWER, ASK, cli, jsonl, omp_turns, rows, write_session

pytestmark = pytest.mark.anyio


def sha256(*parts):
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def ledger(tmp_path):
    return tmp_path / ".agent/kb-ingest"


@pytest.fixture
def run(home):
    return lambda **options: asyncingest.ingest(**{"home": [home], "write": True} | options)


def edit(path, **changes):
    path.write_bytes(jsonl(*(row | changes for row in rows(path))))


async def test_keys_follow_from_tool_project_session_and_content(home, ledger, run):
    path = write_session(home, "s", session_id="ｓ１", cwd="/srv/ＡＰＩ")
    await run()
    [row], [candidate] = rows(ledger / "manifest.jsonl"), rows(ledger / "candidates.jsonl")
    content_hash = hashlib.sha256(path.read_bytes()).hexdigest()
    assert row["source_key"] == sha256("omp", sha256("/srv/API"), sha256("s1"), content_hash)
    assert candidate["text"] == f"[user] {ASK}\n[assistant] {ANSWER}"
    assert candidate["fingerprint"] == sha256(" ".join(candidate["text"].lower().split()))
    assert candidate["candidate_id"] == sha256(row["source_key"], candidate["fingerprint"])


async def test_another_tool_gives_another_key(home, ledger, run):
    twin = home / ".pi/agent/sessions/-shop/s.jsonl"
    twin.parent.mkdir(parents=True)
    twin.write_bytes(write_session(home, "s").read_bytes())
    await run()
    first, second = rows(ledger / "manifest.jsonl")
    assert first["content_hash"] == second["content_hash"]
    assert first["source_key"] != second["source_key"]


async def test_appending_changes_the_content_hash_and_key_but_not_the_identity(home, ledger, run):
    history = home / ".local/state/opencode/prompt-history.jsonl"
    history.parent.mkdir(parents=True)
    history.write_bytes(jsonl({"input": ASK}, {"input": ANSWER}))
    session = write_session(home, "s")
    await run()
    before = rows(ledger / "manifest.jsonl")
    history.write_bytes(history.read_bytes() + jsonl({"input": "And one more."}))
    session.write_bytes(session.read_bytes() + omp_turns("And one more."))
    assert (await run()).processed == 2
    after = rows(ledger / "manifest.jsonl")
    assert after[1]["session_hash"] == sha256(str(history))
    for old, new in zip(before, after, strict=True):
        assert old["session_hash"] == new["session_hash"]
        assert old["content_hash"] != new["content_hash"]
        assert old["source_key"] != new["source_key"]


@pytest.mark.parametrize(
    ("changes", "emptied"),
    [
        ({"parse_status": "failed"}, "candidates.jsonl"),
        ({"parse_status": "failed"}, None),
        ({"content_hash": "0" * 64}, None),
        ({"redaction_status": "none:v5"}, None),
        ({"rules_digest": "other"}, None),
        ({"candidate_count": 2}, None),
        ({}, "candidates.jsonl"),
    ],
)
async def test_a_source_that_fails_a_condition_is_reprocessed(home, ledger, run, changes, emptied):
    write_session(home, "s")
    await run()
    expected = (ledger / "candidates.jsonl").read_bytes()
    edit(ledger / "manifest.jsonl", **changes)
    if emptied:
        (ledger / emptied).write_bytes(b"")
    assert (await run()).processed == 1
    assert (ledger / "candidates.jsonl").read_bytes() == expected
    assert (await run()).unchanged == 1


async def test_a_skipped_source_is_reused_only_with_its_rejection(home, ledger, run):
    write_session(home, "s", "hi", "Hello.")
    assert (await run()).skipped == 1
    assert (await run()).unchanged == 1
    (ledger / "rejected.jsonl").write_bytes(b"")
    assert (await run()).skipped == 1
    assert rows(ledger / "rejected.jsonl")[0]["reason"] == "no_reusable_technical_knowledge"


async def test_a_stored_internal_transcript_is_filtered_on_reuse(home, ledger, run):
    write_session(home, "s")
    await run()
    edit(ledger / "candidates.jsonl", text="[assistant] _thinking:_ a stale plan")
    summary = await run()
    assert (summary.unchanged, summary.candidates, summary.rejected) == (1, 0, 1)
    assert (ledger / "candidates.jsonl").read_bytes() == b""
    [row] = rows(ledger / "rejected.jsonl")
    assert row["rejection_id"] == sha256(row["source_key"], "internal_transcript_filtered")


async def test_an_advisor_is_skipped_and_leaves_no_row_once_deleted(home, ledger, run):
    advisor = write_session(home, "__advisor.review")
    await run()
    [row] = rows(ledger / "manifest.jsonl")
    assert (row["record_type"], row["parse_status"]) == ("advisor", "skipped")
    assert (row["skip_reason"], row["candidate_count"]) == ("internal_control_plane", 0)
    advisor.unlink()
    await run()
    assert rows(ledger / "manifest.jsonl") == []


async def test_dry_run_then_write_then_resume_from_a_forged_partial(tmp_path, home, ledger, run):
    path = write_session(home, "private-id", cwd="/home/private-user/shop")
    summary = await run(write=False)
    assert (summary.dry_run, summary.processed, summary.candidates) == (True, 1, 1)
    assert list(tmp_path.iterdir()) == [home]

    await run()
    modes = {stat.S_IMODE(file.stat().st_mode) for file in ledger.iterdir()}
    assert (stat.S_IMODE(ledger.stat().st_mode), modes) == (0o700, {0o600})
    assert b"private-" not in (ledger / "manifest.jsonl").read_bytes()

    path.write_bytes(path.read_bytes() + omp_turns("One more question."))
    [row] = rows(ledger / "manifest.jsonl")
    content_hash = hashlib.sha256(path.read_bytes()).hexdigest()
    forged = row | {"content_hash": content_hash, "redaction_status": "none:v5"}
    (ledger / "manifest.partial.jsonl").write_bytes(jsonl(forged))
    assert (await run()).processed == 1
    assert "One more question." in rows(ledger / "candidates.jsonl")[0]["text"]
    assert not list(ledger.glob("*.partial.jsonl"))
    assert (await run()).unchanged == 1
    assert len(rows(ledger / "manifest.jsonl")) == 1


async def test_a_dry_run_leaves_an_existing_ledger_alone(home, ledger, run):
    write_session(home, "s")
    await run()
    write_session(home, "t", ASK, ANSWER + " Again.")
    before = {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in ledger.iterdir()}
    summary = await run(write=False)
    assert (summary.unchanged, summary.processed, summary.candidates) == (1, 1, 2)
    assert {f: (f.read_bytes(), f.stat().st_mtime_ns) for f in ledger.iterdir()} == before


async def test_the_earliest_of_equal_episodes_is_the_original(home, ledger, run):
    write_session(home, "a", time="2026-09-02T00:00:00Z")
    write_session(home, "b", ASK.upper(), ANSWER, time="2026-09-01T00:00:00Z")
    assert (await run()).duplicates == 1
    first, second = sorted(rows(ledger / "candidates.jsonl"), key=lambda row: row["created_at"])
    assert (first["decision"], second["decision"]) == ("jotting", "duplicate")
    assert second["duplicate_of"] == first["candidate_id"]


async def test_text_past_the_bound_is_left_out_of_the_middle_and_counted(home, ledger, run):
    write_session(home, "s", *(f"Turn {n}. " + "Some words. " * 300 for n in range(40)))
    summary = await run(max_text=30_000)
    numbers = [row["episode"] for row in rows(ledger / "candidates.jsonl")]
    assert numbers[0] == 0
    assert summary.omitted_episodes == numbers[-1] + 1 - len(numbers) > 0
    assert (await run(max_text=0)).candidates == numbers[-1] + 1


def test_checkpoints_come_every_hundred_sources_and_at_the_end(tmp_path, home):
    for number in range(250):
        write_session(home, f"s{number}")
    events = map(json.loads, cli("--home", home, "--write").stderr.splitlines())
    counts = [event["sources"] for event in events if event["event"] == "checkpoint_written"]
    assert counts == [100, 200, 250]
    assert "Resume cursor" in (tmp_path / ".agent/checkpoints/current-task.md").read_text()


def test_an_unchanged_run_opens_no_session_file(tmp_path, home, monkeypatch):
    path = write_session(home, "s")
    while not is_settled(take_stamp(path)):
        time.sleep(0.05)
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        "sys.addaudithook(lambda name, args: name == 'open' and '.omp/' in str(args[0])"
        " and print('opened', file=sys.stderr))\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    assert "opened" in cli("--home", home, "--write").stderr
    assert "opened" not in cli("--home", home, "--write").stderr
    assert "opened" in cli("--home", home, "--write", "--rehash").stderr
