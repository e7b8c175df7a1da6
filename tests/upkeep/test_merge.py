"""`merge`: ledgers from several machines become one."""

import json
import shutil
import tracemalloc
from itertools import count
from pathlib import Path
from unittest.mock import Mock

import anyio
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import asyncingest
from asyncingest.engine import run
from asyncingest.errors import IngestError
from asyncingest.ledger.checks import recheck
from asyncingest.settings import load_settings
from asyncingest.upkeep.forget import forget
from asyncingest.upkeep.merge import merge
from tests.support import ANSWER, ASK, SHARED, cli, jsonl, needs_shared, rows, write_session

NAMES = (f"folder-{number}" for number in count())


def day(number):
    return f"2026-09-{number:02}T10:00:00.000Z"


def talk(*words):
    return [text for word in words for text in (f"{ASK} {word}", ANSWER)]


def ledger_of(*sessions, **options):
    """Ingest one machine's *sessions*: each an id, the day of its last record, and its words."""
    home, folder = Path(next(NAMES)), Path(next(NAMES))
    home.mkdir()
    for number, (name, last, *words) in enumerate(sessions):
        write_session(home, f"f{number}", *talk(*words), session_id=name, time=day(last))
    return ingested(home, folder, **options)


def ingested(home, folder, **options):
    anyio.run(lambda: asyncingest.ingest(home=[home], output_dir=folder, write=True, **options))
    return folder


def merged(*folders, into=None, **options):
    into = into or Path(next(NAMES))
    anyio.run(merge, load_settings(output_dir=into, write=True, **options), folders)
    return into


def forget_word(folder, word):
    key = next(c["source_key"] for c in rows(folder / "candidates.jsonl") if word in c["text"])
    anyio.run(forget, load_settings(output_dir=folder, write=True), [key])


def texts(folder):
    return " ".join(candidate["text"] for candidate in rows(folder / "candidates.jsonl"))


def state(folder, *ignored):
    """Return all that two equal ledgers share."""
    names = ("manifest", "candidates", "rejected", "source-article-map", "forgotten")
    paths = [folder / f"{name}.jsonl" for name in names]
    tables = [rows(path) if path.exists() else [] for path in paths]
    for row in tables[0]:
        row["parse_status"] = row["parse_status"] == "failed"
    unequal = dict.fromkeys(("run_at", *ignored))
    return [[row | unequal for row in table] for table in tables]


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_shards_merge_into_what_one_run_writes_and_are_left_as_they_were():
    for number in range(6):
        write_session(Path(f"home{number % 2}"), f"s{number}", *talk(f"topic{number % 3}"))
    shards = [ingested(Path(f"home{n}"), Path(f"shard{n}")) for n in range(2)]
    before = list(map(snapshot, shards))
    cli("--home=home0", "--home=home1", "--write", "--output-dir=whole")

    dry = cli("merge", *shards, "--output-dir=team")
    assert not Path("team").exists()
    done = cli("merge", *shards, "--output-dir=team", "--write")
    again = cli("merge", *shards, "team", "--output-dir=team", "--write")
    counts = [json.loads(each.stdout) for each in (dry, done, again)]
    assert [(c["processed"], c["unchanged"], c["duplicates"]) for c in counts] == [
        (6, 0, 3),
        (6, 0, 3),
        (0, 6, 3),
    ]
    assert state(Path("team")) == state(Path("whole"))
    assert list(map(snapshot, shards)) == before


@pytest.mark.parametrize("newer", [("ant", "bee"), ("bee",)], ids=["continued", "rewritten"])
def test_the_newest_content_of_a_session_wins(newer):
    old, new = ledger_of(("s", 1, "ant")), ledger_of(("s", 2, *newer))
    assert state(merged(old, new)) == state(merged(new, old)) == state(new)
    assert state(merged(new, into=old)) == state(new)


def test_two_conversations_that_one_ledger_tells_apart_both_stay():
    twins = ledger_of(("s", 1, "ant"), ("s", 2, "bee"))
    grown = ledger_of(("s", 3, "ant", "cat"), ("s", 2, "bee"))
    assert state(merged(twins, grown), "places") == state(grown, "places")
    joined = texts(merged(twins, ledger_of(("s", 9, "dog"))))
    assert all(word in joined for word in ("ant", "bee", "dog"))


def test_prompt_histories_at_the_same_path_on_two_machines_both_stay():
    history = Path("home/.local/state/opencode/prompt-history.jsonl")
    history.parent.mkdir(parents=True)
    for word in ("ant", "bee"):
        history.write_bytes(jsonl(*({"input": text} for text in talk(word))))
        ingested(Path("home"), Path(word))
    assert len(rows(merged(Path("ant"), Path("bee")) / "manifest.jsonl")) == 2


WORDS = st.lists(st.sampled_from(["ant", "bee"]), min_size=1, max_size=3)
SESSION = st.builds(lambda *s: (*s[:2], *s[2]), st.sampled_from("sst"), st.integers(1, 3), WORDS)
MACHINES = st.lists(st.lists(SESSION, min_size=1, max_size=3), min_size=3, max_size=3)


@settings(max_examples=12, suppress_health_check=list(HealthCheck))
@given(MACHINES, st.booleans(), st.permutations(range(3)))
def test_no_order_or_grouping_changes_the_result(machines, forgets, order):
    ledgers = [ledger_of(*sessions) for sessions in machines]
    if forgets:
        forget_word(ledgers[0], ASK)
    expected = state(merged(*ledgers), "places")
    first, second, third = (ledgers[number] for number in reversed(order))
    start = Path(shutil.copytree(first, next(NAMES)))
    stepwise = merged(merged(second, into=start), into=merged(third))
    assert state(stepwise, "places") == expected
    assert state(merged(*ledgers, into=stepwise), "places") == expected


def test_what_any_ledger_forgot_leaves_every_file_and_stays_out():
    forgetful = ledger_of(("s", 1, "aardvark"), ("t", 1, "bee"))
    forget_word(forgetful, "aardvark")
    other = ledger_of(("s", 2, "aardvark", "cat"))
    team = merged(other)
    assert cli("search", "aardvark", "--output-dir", team).stdout.count("episode_key")
    for source in (forgetful, other):
        merged(source, into=team)
        assert not any(b"aardvark" in content for content in snapshot(team).values())
    assert "bee" in texts(team)
    assert "aardvark" not in texts(merged(other, into=forgetful))


def test_everything_passes_our_gate():
    theirs = ledger_of(("s", 1, "Initech"), ("t", 1, "PLANTED"))
    path = theirs / "candidates.jsonl"
    planted = {"summary": "pat@corp-mail.net"}
    path.write_bytes(jsonl(*(row | planted for row in rows(path))))
    path.write_bytes(path.read_bytes().replace(b"PLANTED", b"pat@corp-mail.net"))
    manifest = theirs / "manifest.jsonl"
    manifest.write_bytes(jsonl(*(row | {"error": "pat@corp-mail.net"} for row in rows(manifest))))
    team = merged(theirs, privacy={"terms": ["Initech"]})
    everything = b"".join(snapshot(team).values()).lower()
    assert b"initech" not in everything
    assert b"corp-mail" not in everything
    assert len(rows(team / "candidates.jsonl")) == 2


def test_merging_again_describes_only_what_is_new_or_edited(monkeypatch):
    theirs = ledger_of(("s", 1, "ant"), ("t", 1, "bee"))
    team, path = merged(theirs), theirs / "candidates.jsonl"
    path.write_bytes(path.read_bytes().replace(b"? bee", b"? pat@corp-mail.net"))
    monkeypatch.setattr("asyncingest.upkeep.merge.recheck", spy := Mock(wraps=recheck))
    merged(theirs, ledger_of(("u", 1, "cat")), into=team)
    assert spy.call_count == 2
    assert all(f"? {word}" in texts(team) for word in ("ant", "bee", "cat"))


def test_an_inputs_rules_must_be_met_or_relaxed():
    strict = ledger_of(("s", 1, "Initech"), privacy={"terms": ["Initech"]})
    with pytest.raises(IngestError, match=f"Cannot merge {strict}.*--relax-rules"):
        merged(strict, into=Path("team"))
    assert not Path("team").exists()
    assert ASK in texts(merged(strict, privacy={"terms": ["Initech"]}))
    assert ASK in texts(merged(strict, relax_rules=True))


def test_an_excluded_project_is_not_taken():
    assert not texts(merged(ledger_of(("s", 1, "ant")), exclude_project=["/srv/shop"]))


def test_an_interrupted_ledger_gives_what_it_committed(monkeypatch):
    async def stop(_):
        raise InterruptedError

    write_session(Path("home"), "s", *talk("ant"))
    with monkeypatch.context() as patch, pytest.raises(IngestError):
        patch.setattr(run, "fold_store", stop)
        ingested(Path("home"), Path("cut"))
    assert not Path("cut/manifest.jsonl").exists()
    assert "ant" in texts(merged(Path("cut")))


def test_a_damaged_line_is_reported_and_its_candidates_are_kept():
    damaged = ledger_of(("s", 1, "ant"))
    (damaged / "manifest.jsonl").write_bytes(b'{"source_key": \n')
    done = cli("merge", damaged, "--output-dir=team", "--write")
    assert json.loads(done.stdout)["damaged_lines"] == 1
    assert "input_damaged" in done.stderr
    assert "ant" in texts(Path("team"))


def test_a_folder_that_is_no_ledger_is_named_and_nothing_is_written():
    done = cli("merge", ledger_of(("s", 1, "ant")), "typo", "--output-dir=team", "--write")
    assert (done.returncode, "typo is not a ledger" in done.stderr) == (1, True)
    assert not Path("team").exists()


def test_a_local_run_keeps_merged_candidates_and_does_not_double_them():
    write_session(Path("home"), "s", *talk("ant"), time=day(1))
    mine = ingested(Path("home"), Path("mine"))
    merged(ledger_of(("s", 2, "ant", "bee"), ("t", 1, "cat")), into=mine)
    before = texts(mine)
    assert texts(ingested(Path("home"), mine)) == before


@needs_shared
def test_a_v19_ledger_is_merged():
    old = SHARED / "conformance/ledger-v19"
    team = merged(old)
    ours, theirs = ({c["source_key"] for c in rows(f / "candidates.jsonl")} for f in (team, old))
    assert ours == theirs
    assert state(merged(team, old)) == state(team)


def test_the_text_is_never_all_in_memory(monkeypatch):
    monkeypatch.setattr("asyncingest.upkeep.merge.MOST_STAGED", 50_000)
    monkeypatch.setattr("asyncingest.ledger.fold._CHUNK_BYTES", 50_000)
    big = ledger_of(*((f"s{n}", 1, f"word{n} " * 12_000) for n in range(50)))
    merged(ledger_of(("s", 1, "ant")))  # Imports are not part of the peak.
    peaks = []
    for _ in range(2):  # In one of them Python may rebuild its table of interned names: 4 MB.
        tracemalloc.start()
        merged(big)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    peak = min(peaks)
    assert peak < (big / "candidates.jsonl").stat().st_size * 0.75
