"""Text that leaves the ledger leaves every file in its folder."""

import itertools
import shutil

import anyio
import pytest

from asyncingest.errors import IngestError
from asyncingest.search.episodes import list_episodes, search
from asyncingest.search.lookup import show
from asyncingest.settings import Settings
from asyncingest.upkeep.forget import forget
from tests.ledgers import HOME, LEDGER, assert_sound, failing_at, interrupt, run, talk
from tests.support import write_session

SETTINGS = Settings(output_dir=LEDGER, write=True)
INDEX = LEDGER / "search.sqlite"


def hits(query):
    return anyio.run(search, SETTINGS, query)


def holders(word):
    """Name the files that hold *word*. The index may store it without its first letter."""
    return {path.name for path in LEDGER.iterdir() if word[1:].encode() in path.read_bytes()}


@pytest.fixture(autouse=True)
def indexed():
    write_session(HOME, "a", *talk("kept", "walnut"))
    write_session(HOME, "b", *talk("other"))
    run()
    assert hits("walnut")
    assert holders("walnut") == {"candidates.jsonl", "cache.sqlite", "search.sqlite"}


@pytest.mark.parametrize("is_interrupted", [False, True])
@pytest.mark.parametrize("rest", [["kept"], ["kept", "almond"], ["kept", "almond", "more"]])
def test_text_edited_out_of_a_source_is_in_no_file(rest, is_interrupted):
    write_session(HOME, "a", *talk(*rest))
    if is_interrupted:
        interrupt()
    run()
    assert holders("walnut") == set()
    assert (len(hits("kept")), hits("walnut")) == (1, [])


def test_text_edited_out_of_a_source_leaves_the_lines_set_aside():
    path = LEDGER / "candidates.jsonl"
    path.write_bytes(path.read_bytes().replace(b'"episode":1,', b'"episode":1,,'))
    run()
    assert "damaged.jsonl" in holders("walnut")
    write_session(HOME, "a", *talk("kept"))
    run()
    assert holders("walnut") == set()


def test_text_edited_out_is_in_no_file_although_its_episode_is_now_past_the_bound():
    run(max_text=1)
    assert hits("walnut")
    write_session(HOME, "a", *talk("kept", "almond", "more"))
    run(max_text=1)
    assert holders("walnut") == set()


def test_a_session_that_grows_keeps_the_index():
    built = INDEX.read_bytes()
    write_session(HOME, "a", *talk("kept", "walnut", "more"))
    run()
    assert INDEX.read_bytes() == built


def test_no_copy_outlasts_the_ledgers_own_wherever_forget_is_stopped():
    key = hits("walnut")[0].source_key
    shutil.copytree(LEDGER, "before")
    for step in itertools.count():
        shutil.rmtree(LEDGER)
        shutil.copytree("before", LEDGER)
        try:
            with failing_at(step):
                anyio.run(forget, SETTINGS, [key])
            break
        except IngestError:
            assert "candidates.jsonl" in holders("walnut") or not holders("walnut"), step
    assert (holders("walnut"), step > 10) == (set(), True)


def test_identical_episodes_of_one_source_are_counted_shown_and_removed_one_by_one():
    for copies in (2, 3, 1):
        write_session(HOME, "a", *talk(*["again"] * copies))
        assert run().duplicates == copies - 1
        assert_sound()
        [hit] = hits("again")
        assert (hit.episode, hit.duplicates) == (0, copies - 1)
        assert [row.episode for row in show(SETTINGS, hit.candidate_id)] == [0]
        assert len(show(SETTINGS, hit.candidate_id, session=True)) == copies
        assert len(anyio.run(list_episodes, SETTINGS)) == 2
