"""Whatever happens to the sources between runs, an incremental ledger agrees with a fresh one.

``HISTORIES=500`` tries more.
"""

import gzip
import itertools
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from asyncingest.conversation import utc
from asyncingest.errors import IngestError
from asyncingest.keys import hash_identifier
from asyncingest.ledger.reader import Ledger
from asyncingest.ledger.records import GONE, Body
from tests.ledgers import (
    HOME,
    LEDGER,
    assert_sound,
    failing_at,
    run,
    skip_syncs,
    state,
    talk,
    trust_stamps,
)
from tests.support import TIME, write_session

HISTORIES = int(os.environ.get("HISTORIES", 10))

any_file = st.integers(0, 5)
has_files = precondition(lambda self: self.files)


@dataclass(frozen=True)
class Talk:
    session: str
    topics: tuple[str, ...]

    @property
    def key(self):
        return hash_identifier(self.session)


def read(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def held(folder=LEDGER):
    """Return the session and the topics of each row, whether or not its run has finished."""
    found = {}
    with Ledger(Path(folder)) as ledger:
        for row in ledger.candidates():
            found.setdefault(row.source_key, [row.session_key]).append(row.text.split()[4])
    return found


def own_fields(folder):
    """Return each present source's row and candidates, but for the fields that compare sources."""
    ledger = state(folder)
    return {
        row["source_key"]: [
            row,
            *(
                {name: candidate[name] for name in Body.__struct_fields__}
                for candidate in ledger["candidates.jsonl"]
                if candidate["source_key"] == row["source_key"]
            ),
        ]
        for row in ledger["manifest.jsonl"]
        if row["skip_reason"] != GONE
    }


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        for folder in (HOME, LEDGER):
            shutil.rmtree(folder, ignore_errors=True)
        self.numbers = itertools.count()
        self.files: dict[Path, Talk] = {}
        self.copied: set[str] = set()
        """Sessions that have had two versions at once, or cannot be told from one that has."""
        self.moved: set[str] = set()
        self.cut: set[str] = set()
        self.vanished: dict[str, list[str]] = {}
        """The rows that sessions had when their last file was deleted."""

    def new(self, prefix):
        return f"{prefix}{next(self.numbers):03}"

    def pick(self, index):
        return list(self.files)[index % len(self.files)]

    def write(self, path, content):
        time = utc(datetime.fromisoformat(TIME).timestamp() + next(self.numbers))
        turns = talk(*content.topics)
        plain = write_session(HOME, "draft", *turns, session_id=content.session, time=time)
        path = plain.with_name(path.name)
        self.save(path, plain.read_bytes(), content)
        plain.unlink()

    def save(self, path, data, content):
        path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
        self.files[path] = content

    @initialize()
    def start(self):
        self.add()
        self.add()
        run()

    @rule()
    def add(self):
        self.write(Path(self.new("f") + ".jsonl"), Talk(self.new("s"), ("common", self.new("t"))))

    @has_files
    @rule(index=any_file)
    def append(self, index):
        old = self.files[path := self.pick(index)]
        self.write(path, replace(old, topics=(*old.topics, self.new("t"))))

    @has_files
    @rule(index=any_file, is_cut=st.booleans())
    def edit(self, index, is_cut):
        old = self.files[path := self.pick(index)]
        ending = () if is_cut and len(old.topics) > 1 else (self.new("t"),)
        if not ending:
            self.cut.add(old.key)
        self.write(path, replace(old, topics=(*(old.topics[:-1] or old.topics), *ending)))

    @has_files
    @rule(index=any_file, suffix=st.sampled_from([".jsonl", ".jsonl.gz"]), is_copy=st.booleans())
    def move(self, index, suffix, is_copy):
        content = self.files[path := self.pick(index)]
        self.save(path.with_name(self.new("f") + suffix), read(path), content)
        if is_copy:
            self.copied.add(content.key)
        else:
            path.unlink()
            self.moved.add(self.files.pop(path).key)

    @has_files
    @rule(first=any_file, second=any_file)
    def swap(self, first, second):
        one, other = self.pick(first), self.pick(second)
        swapped = [(one, read(other), self.files[other]), (other, read(one), self.files[one])]
        for path, data, content in swapped:
            self.save(path, data, content)
            self.copied.add(content.key)

    @has_files
    @rule(index=any_file)
    def fail_for_one_run(self, index):
        data, before = read(path := self.pick(index)), held()
        path.write_bytes(b"Not a session.\n")
        assert run().failed
        assert {row[0] for row in before.values()} <= {row[0] for row in held().values()}
        self.save(path, data, self.files[path])

    @has_files
    @rule(index=any_file, is_only_emptied=st.booleans())
    def delete(self, index, is_only_emptied):
        key = self.files.pop(path := self.pick(index)).key
        path.write_bytes(b"") if is_only_emptied else path.unlink()
        if all(content.key != key for content in self.files.values()):
            self.vanished |= {source: row for source, row in held().items() if row[0] == key}

    @rule(step=st.integers(0, 24))
    def interrupt(self, step):
        with suppress(IngestError), failing_at(step):
            run(checkpoint_every=1)

    @rule(is_cache_lost=st.sampled_from([False, False, False, True]))
    def rerun(self, is_cache_lost=False):
        if is_cache_lost:
            (LEDGER / "cache.sqlite").unlink(missing_ok=True)
        assert run().errors == 0
        # A file that was both moved and cut short since the last run looks like an older copy.
        self.copied |= self.moved & self.cut
        self.moved, self.cut = set(), set()
        shutil.rmtree("fresh", ignore_errors=True)
        run("fresh")
        ours, fresh, rows = own_fields(LEDGER), own_fields("fresh"), held()
        assert ours == {key: fresh[key] for key in ours.keys() & fresh.keys()}
        gone = [row for key, row in rows.items() if key not in ours]
        for key, row in held("fresh").items():
            # A copy has no row while a vanished file's holds all of its conversation.
            is_held = row[0] in self.copied and any(old[: len(row)] == row for old in gone)
            assert key in ours or is_held
        assert all(row in self.vanished.values() or row[0] in self.copied for row in gone)

    @invariant()
    def no_vanished_source_loses_its_candidates(self):
        rows = held()
        assert {key: rows.get(key) for key in self.vanished} == self.vanished

    def teardown(self):
        if LEDGER.exists():
            self.rerun()
            self.no_vanished_source_loses_its_candidates()
            assert_sound()


def test_an_incremental_ledger_equals_a_fresh_one_and_keeps_what_vanished(monkeypatch):
    skip_syncs(monkeypatch)
    trust_stamps(monkeypatch)
    limits = settings(max_examples=HISTORIES, stateful_step_count=20)
    run_state_machine_as_test(History, settings=limits)
