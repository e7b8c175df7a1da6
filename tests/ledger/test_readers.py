"""A reader sees one state of the ledger, whatever a writer does meanwhile."""

import os
import shutil
from pathlib import Path

import pytest

from asyncingest.ledger import reader
from asyncingest.ledger.reader import Ledger
from tests.ledgers import HOME, LEDGER, assert_sound, interrupt, run, talk, words
from tests.support import write_session

NAMES = "abc"


def write_version(number):
    for name in NAMES:
        write_session(HOME, name, *talk(f"{name}{number}", f"{name}{number}x"))


def seen(ledger):
    """Return the words of *ledger*, once its manifest is known to agree with its candidates."""
    found = list(ledger.candidates())
    keys = [s.source_key for s in ledger.sources() for _ in range(s.candidate_count)]
    assert sorted(keys) == sorted(candidate.source_key for candidate in found)
    return sorted(candidate.text.split()[4] for candidate in found)


@pytest.fixture(autouse=True)
def written():
    write_version(0)
    run()


def test_a_reader_opened_at_any_step_of_a_write_keeps_that_whole_state(monkeypatch):
    opened = []

    def then_open(real):
        def call(*arguments, **options):
            result = real(*arguments, **options)
            opened.append((Ledger(LEDGER), words()))
            assert_sound()
            return result

        return call

    write_version(1)
    with monkeypatch.context() as patch:
        for owner, name in ((os, "fsync"), (Path, "replace"), (Path, "unlink")):
            patch.setattr(owner, name, then_open(getattr(owner, name)))
        run(checkpoint_every=1)
    write_version(2)
    run()
    for ledger, then in opened:
        with ledger:
            assert seen(ledger) == then
        assert [word[0] for word in then] == sorted(NAMES * 2)
    assert len({tuple(then) for _, then in opened}) == len(NAMES) + 1


@pytest.mark.parametrize("is_finished", [False, True])
@pytest.mark.parametrize("files_open", range(1, 7))
def test_a_write_between_the_opening_of_two_files_mixes_no_states(
    files_open, is_finished, monkeypatch
):
    write_version(1)
    interrupt()
    states, calls = [words()], []

    def write_then_open(*arguments):
        if len(calls) == files_open:
            monkeypatch.delattr(reader, "open")
            write_version(2)
            run() if is_finished else interrupt()
            states.append(words())
        calls.append(arguments)
        return open(*arguments)

    monkeypatch.setattr(reader, "open", write_then_open, raising=False)
    with Ledger(LEDGER) as ledger:
        assert seen(ledger) in states
    assert len(states) == 2


def test_a_reader_outlives_the_folder():
    expected = words()
    with Ledger(LEDGER) as ledger:
        shutil.rmtree(LEDGER)
        assert seen(ledger) == expected
