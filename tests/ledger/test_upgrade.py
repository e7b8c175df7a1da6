"""Ledgers of v19, and of our own first format, open whole and leave no stale twin."""

import os
import shutil
from pathlib import Path

import pytest

from tests.ledger import v19
from tests.ledgers import (
    AT_REST,
    FINALS,
    HOME,
    LEDGER,
    assert_as_fresh,
    assert_sound,
    interrupt,
    manifest,
    run,
    snapshot,
    talk,
    words,
)
from tests.sources.formats import FORMATS, codex_meta, put
from tests.support import SHARED, jsonl, needs_shared, omp_turns, rows, write_session

FORMAT_1 = Path(__file__).with_name("format-1")
PARTIAL = ".partial.jsonl"
LATER = "2026-09-02T10:00:00.000Z"


def omp(name, *topics, **changes):
    turns = talk(*topics)
    return v19.source(write_session(HOME, name, *turns or ["hi"]), turns, name, **changes)


def rollout(name, headers, *topics):
    content = jsonl(*headers) + FORMATS["codex"].talk(*talk(*topics))
    return put(HOME, f".codex/sessions/rollout-2026-09-01T10-00-00-{name}.jsonl", content)


def everything():
    return b"".join(content for content, _ in snapshot().values())


def copy_of(folder):
    shutil.copytree(folder, LEDGER, copy_function=shutil.copyfile)
    LEDGER.chmod(0o700)


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_sources_that_exist_are_reprocessed_however_they_have_changed(is_interrupted):
    v19.write(omp("same", "s1", "s2"), omp("grown", "g1"), omp("edited", "e1"), omp("short"))
    assert words() == ["e1", "g1", "s1"]
    write_session(HOME, "grown", *talk("g1", "g2"))
    write_session(HOME, "edited", *talk("e2"))
    if is_interrupted:
        (LEDGER / "ledger.json").write_text('{"format_version":1}')
        interrupt()
    run()
    assert_as_fresh()
    assert run().unchanged == 4


def test_a_source_that_is_gone_is_kept_and_passes_our_gate():
    secret = "glpat-" + "x7Kq2" * 4
    turns = [f"{talk('gone')[0]} I use {secret}.", "_thinking:_ walnut", *talk("gone")]
    path = write_session(HOME, "gone", *turns)
    v19.write(v19.source(path, turns, "gone", error="Unexpected token in almond"), omp("kept", "k"))
    path.unlink()
    assert run().gone == 1
    assert words() == ["gone", "k"]
    assert [word for word in (secret, "walnut", "almond") if word.encode() in everything()] == []
    assert_sound()


def test_a_source_that_comes_back_after_the_upgrade_replaces_its_old_row():
    v19.write(omp("a", "a1", "a2"))
    shutil.rmtree(HOME)
    run()
    write_session(HOME, "a", *talk("a1", "a2", "a3"))
    run()
    assert_as_fresh()


def test_half_a_character_that_v19_left_costs_no_candidate():
    old = omp("a", "a1")
    old["candidates"][0]["summary"] += "\ud83d"
    v19.write(old)
    shutil.rmtree(HOME)
    assert (run().damaged_lines, words()) == (0, ["a1"])


@pytest.mark.parametrize("has_sources", [False, True])
def test_partial_files_override_the_final_ones(has_sources):
    v19.write(omp("a", "old"), omp("b", "b1"))
    v19.write(omp("a", "new"), omp("c", "c1"), omp("short"), suffix=PARTIAL)
    (LEDGER / "manifest.partial.jsonl.4711.tmp").write_text("{")
    if not has_sources:
        shutil.rmtree(HOME)
    run()
    assert (words(), len(manifest())) == (["b1", "c1", "new"], 4)
    assert set(os.listdir(LEDGER)) == AT_REST
    assert_sound()


def test_a_first_run_that_v19_never_finished_opens_whole():
    v19.write(omp("a", "a1"), omp("b", "b1"), suffix=PARTIAL)
    shutil.rmtree(HOME)
    run()
    assert words() == ["a1", "b1"]


@pytest.mark.parametrize("has_sources", [False, True])
@pytest.mark.parametrize("renamed", ["manifest", "candidates"])
def test_a_kill_between_v19s_renames_loses_no_committed_text(renamed, has_sources):
    v19.write(omp("a", "a1"))
    v19.write(omp("a", "a1", "a2"), omp("b", "b1"), suffix=PARTIAL, names=[renamed])
    if not has_sources:
        shutil.rmtree(HOME)
    run()
    if has_sources:
        assert_as_fresh()
    else:
        assert words() == ["a1"]
        assert_sound()


@pytest.mark.parametrize("growth", [(), ("more",)], ids=["same", "grown"])
@pytest.mark.parametrize(
    ("headers", "session", "project"),
    [
        ([codex_meta(id="own")], None, "/srv/shop"),
        ([codex_meta(id="own", session_id="root")], "root", "/srv/shop"),
        ([codex_meta(id="own"), codex_meta(session_id="parent", cwd="/srv/b")], "parent", "/srv/b"),
    ],
    ids=["by_content", "by_session_id", "by_last_header"],
)
def test_a_codex_session_that_v19_keyed_otherwise_leaves_no_twin(headers, session, project, growth):
    path = rollout("own", headers, "one")
    v19.write(v19.source(path, talk("one"), session, project, "codex"))
    rollout("own", headers, "one", *growth)
    run()
    assert_as_fresh()


def test_a_grown_codex_fork_that_v19_took_for_its_parent_leaves_no_twin():
    headers = [codex_meta(id="fork", timestamp=LATER), codex_meta(session_id="parent")]
    turns = [turn.strip() for turn in talk("one")]
    v19.write(v19.source(rollout("fork", headers, "one"), turns, "parent", tool="codex"))
    rollout("fork", headers, "one", "more")
    run()
    assert_as_fresh()


def test_a_codex_fork_does_not_replace_its_vanished_parent():
    header = codex_meta(id="parent", session_id="parent")
    parent = rollout("parent", [header], "shared", "theirs")
    v19.write(v19.source(parent, talk("shared", "theirs"), "parent", tool="codex"))
    parent.unlink()
    rollout("fork", [codex_meta(id="fork", timestamp=LATER), header], "shared")
    run()
    assert b"theirs" in (LEDGER / "candidates.jsonl").read_bytes()
    assert len(manifest()) == 2


def test_the_stale_rows_of_a_growing_file_without_an_id_all_go():
    path, stale = write_session(HOME, "nameless"), []
    for topics in (["one"], ["one", "two"], ["one", "two", "three"]):
        header = {"type": "session", "timestamp": v19.TIME, "cwd": "/srv/shop"}
        path.write_bytes(jsonl(header) + omp_turns(*talk(*topics)))
        stale.append(v19.source(path, talk(*topics), None))
    v19.write(*stale[:2])
    run()
    assert_as_fresh()


@needs_shared
def test_a_ledger_that_v19_itself_wrote_becomes_a_fresh_one():
    copy_of(SHARED / "conformance/ledger-v19")
    assert_sound()
    shutil.copytree(SHARED / "conformance/home", HOME, copy_function=shutil.copyfile)
    run()
    run("fresh")
    ours = [row for row in rows(LEDGER / "candidates.jsonl") if row["tool"] != "hindsight"]
    ids = [row["candidate_id"] for row in rows(Path("fresh/candidates.jsonl"))]
    assert [row["candidate_id"] for row in ours] == ids
    assert len(manifest()) == len(rows(SHARED / "conformance/ledger-v19/manifest.jsonl"))
    assert_sound()


def test_format_1_opens_whole_without_its_sources():
    copy_of(FORMAT_1)
    expected = ["billing", "export", "export", "import", "mailer", "webhook"]
    assert words() == expected
    assert_sound()
    assert (run().damaged_lines, words()) == (0, expected)
    assert_sound()


def test_format_1_keeps_its_fields_ids_and_forgotten_sources():
    copy_of(FORMAT_1)
    write_session(HOME, "grown", *talk("export", "import"))
    write_session(HOME, "copy", *talk("export"))
    write_session(HOME, "forgotten", *talk("payroll"))
    run()
    assert words() == ["billing", "export", "export", "import", "mailer", "webhook"]
    for name in FINALS:
        fields = {(key, type(value)) for key, value in rows(FORMAT_1 / name)[0].items()}
        assert fields <= {(key, type(value)) for key, value in rows(LEDGER / name)[0].items()}
    then, now = (rows(folder / "candidates.jsonl") for folder in (FORMAT_1, LEDGER))
    assert {row["episode_key"] for row in then} <= {row["episode_key"] for row in now}
