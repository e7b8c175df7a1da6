"""A damaged ledger is reported and mended, and one of a newer format is left alone."""

import json
import shutil

import pytest

from asyncingest.errors import IngestError
from tests.ledgers import (
    ARGUMENTS,
    FINALS,
    HOME,
    LEDGER,
    assert_as_fresh,
    assert_sound,
    edit_rows,
    interrupt,
    run,
    snapshot,
    state,
    talk,
    words,
)
from tests.support import cli, rows, write_session

WORDS = ["a1", "a2", "b1", "b2"]
PARTIALS = ("manifest.partial.jsonl", "candidates.partial.jsonl", "rejected.partial.jsonl")

LINE_DAMAGE = {
    "cut": lambda line: line[:150] + b"\n",
    "zeroed": lambda line: line[:90] + bytes(40) + line[130:],
    "mistyped": lambda line: line.replace(b'"source_key":', b'"source_key":7,"was":'),
}
FILE_DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "torn": lambda path: path.write_bytes(path.read_bytes()[:-20]),
}
HARMLESS = {
    "doubled": lambda data: data * 2,
    "reversed": lambda data: b"".join(data.splitlines(True)[::-1]),
    "windows": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"),
    "unended": bytes.rstrip,
    "respaced": lambda data: b"".join(
        json.dumps(json.loads(line), sort_keys=True).encode() + b"\n" for line in data.splitlines()
    ),
}


@pytest.fixture(autouse=True)
def written():
    for name in "ab":
        write_session(HOME, name, *talk(f"{name}1", f"{name}2"))
    write_session(HOME, "short", "hi", "Hello.")
    run()


def damage_line(name, change=LINE_DAMAGE["cut"], number=0):
    lines = (LEDGER / name).read_bytes().splitlines(True)
    lines[number] = change(lines[number])
    (LEDGER / name).write_bytes(b"".join(lines))
    return lines[number].decode().strip()


def add_unfinished_run():
    write_session(HOME, "a", *talk("a1", "a2", "a3"))
    write_session(HOME, "c", *talk("c1"))
    write_session(HOME, "terse", "hi", "Hello.")
    interrupt()


@pytest.mark.parametrize("kind", LINE_DAMAGE)
@pytest.mark.parametrize("name", FINALS)
def test_a_damaged_line_is_set_aside_and_its_source_rebuilt(name, kind):
    expected = state()
    line = damage_line(name, LINE_DAMAGE[kind])
    assert run().damaged_lines == 1
    [kept] = rows(LEDGER / "damaged.jsonl")
    assert (kept["file"], kept["line"], kept["content"][:60]) == (name, 1, line[:60])
    assert state() == expected
    assert (run().damaged_lines, rows(LEDGER / "damaged.jsonl")) == (0, [kept])


@pytest.mark.parametrize("name", PARTIALS)
def test_a_damaged_partial_line_is_set_aside_and_its_source_rebuilt(name):
    add_unfinished_run()
    damage_line(name)
    assert run().damaged_lines == 1
    assert [row["file"] for row in rows(LEDGER / "damaged.jsonl")] == [name]
    assert_as_fresh()


@pytest.mark.parametrize("name", FINALS)
def test_without_its_source_a_damaged_line_costs_only_itself(name):
    shutil.rmtree(HOME)
    damage_line(name)
    assert run().damaged_lines == 1
    assert len(words()) == len(WORDS) - (name == "candidates.jsonl")
    assert_sound()


@pytest.mark.parametrize("number", range(3))
def test_a_damaged_commit_loses_no_text_of_a_source_that_is_gone(number):
    add_unfinished_run()
    expected = words()
    shutil.rmtree(HOME)
    damage_line("manifest.partial.jsonl", number=number)
    run()
    assert sorted(set(words())) == expected
    assert_sound()


@pytest.mark.parametrize("kind", FILE_DAMAGE)
@pytest.mark.parametrize("name", FINALS)
def test_a_lost_file_is_rebuilt_from_the_sources(name, kind):
    expected = state()
    FILE_DAMAGE[kind](LEDGER / name)
    run()
    assert state() == expected


def test_candidates_outlive_their_manifest_and_their_sources_and_are_claimed_again():
    HOME.rename("away")
    (LEDGER / "manifest.jsonl").unlink()
    run()
    assert words() == WORDS
    assert_sound()
    shutil.copytree("away", HOME, dirs_exist_ok=True)
    write_session(HOME, "a", *talk("a1", "a2", "a3"))
    run()
    assert_as_fresh()


@pytest.mark.parametrize("kind", HARMLESS)
def test_a_ledger_that_another_program_saved_is_put_right_without_its_sources(kind):
    shutil.rmtree(HOME)
    run()
    expected = state()
    for name in FINALS:
        (LEDGER / name).write_bytes(HARMLESS[kind]((LEDGER / name).read_bytes()))
    assert run().damaged_lines == 0
    assert state()["candidates.jsonl"] == expected["candidates.jsonl"]
    assert_sound()


def test_text_that_was_altered_is_read_again():
    expected = state()
    edit_rows("candidates.jsonl", lambda row: row | {"text": row["text"].replace("job", "jab")})
    assert run().processed == 2
    assert state() == expected


def test_damage_is_logged_without_its_text_and_set_aside_redacted():
    secret = "ghp_" + "aB3dE5" * 6
    damage_line("candidates.jsonl", lambda _: f"walnut {secret}\n".encode())
    done = cli(*ARGUMENTS)
    events = map(json.loads, done.stderr.splitlines())
    [event] = (event for event in events if event["event"] == "ledger_damaged")
    assert (done.returncode, event["file"], event["lines"]) == (0, "candidates.jsonl", 1)
    assert "walnut" not in done.stdout + done.stderr
    assert rows(LEDGER / "damaged.jsonl")[0]["content"] == "walnut <REDACTED_TOKEN>"


def test_a_dry_run_reports_damage_and_leaves_it():
    damage_line("candidates.jsonl")
    before = snapshot()
    assert run(write=False).damaged_lines == 1
    assert snapshot() == before


@pytest.mark.parametrize(
    "damage",
    [
        *FILE_DAMAGE.values(),
        lambda path: path.write_bytes(b"not a database" * 99),
        lambda path: path.write_bytes(path.read_bytes().replace(b"consum", b"resume")),
    ],
    ids=[*FILE_DAMAGE, "foreign", "altered"],
)
def test_a_lost_cache_costs_no_reprocessing_and_is_rebuilt(damage):
    expected, cache = state(), LEDGER / "cache.sqlite"
    sound = cache.read_bytes()
    damage(cache)
    assert not cache.exists() or cache.read_bytes() != sound
    assert run().unchanged == 3
    assert state() == expected
    # Only a sound cache spares a run from writing the candidates again.
    written = snapshot()["candidates.jsonl"]
    run()
    assert snapshot()["candidates.jsonl"] == written


def test_a_cache_older_than_the_ledger_misleads_no_run():
    old = (LEDGER / "cache.sqlite").read_bytes()
    write_session(HOME, "a", *talk("other"))
    run()
    (LEDGER / "cache.sqlite").write_bytes(old)
    run()
    assert_as_fresh()


@pytest.mark.parametrize("name", ["ledger.json", "forgotten.jsonl"])
def test_a_damaged_list_of_what_must_stay_out_stops_the_run(name):
    (LEDGER / name).write_text("{oops")
    before = snapshot()
    with pytest.raises(IngestError, match=f"{name} is damaged"):
        run()
    assert snapshot().items() >= {(name, before[name]) for name in FINALS}


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("ledger.json", {"guards": 7}),
        ("manifest.jsonl", {}),
        ("manifest.jsonl", {"candidate_count": "another type"}),
    ],
)
def test_a_newer_format_is_refused_untouched(name, change):
    edit_rows(name, lambda row: row | change | {"format_version": 2})
    before = snapshot()
    with pytest.raises(IngestError, match="format 2, newer"):
        run()
    after = snapshot()
    del before["writer.lock"], after["writer.lock"]
    assert after == before
