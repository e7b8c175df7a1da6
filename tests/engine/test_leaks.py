"""Plant secrets everywhere, and search every byte that the commands write."""

import json
import random
import sqlite3
import string
import tarfile
from contextlib import closing

import anyio
import pytest

import asyncingest
from asyncingest.engine.step import Step
from tests.hindsight_server import HindsightServer, memory
from tests.support import ANSWER, ASK, cli, write_session

_random = random.Random(3)
TOKEN, PASSWORD, KEY, NAME = (
    "".join(_random.choices(string.ascii_letters, k=n)) for n in (36, 14, 24, 9)
)


def written(folder, runs):
    files = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    return b"\n".join([*files, *((run.stdout + run.stderr).encode() for run in runs)]).lower()


@pytest.mark.parametrize("workers", [0, 1])
def test_no_secret_path_or_id_is_written_anywhere(tmp_path, monkeypatch, workers):
    home, out = tmp_path / NAME, tmp_path / "out"
    (out / "tmp").mkdir(parents=True)
    monkeypatch.setenv("TMPDIR", str(out / "tmp"))
    pasted = f"{ASK} I use ghp_{TOKEN} and password={PASSWORD} in /home/{NAME}/shop."
    good = write_session(home, NAME, pasted, ANSWER, cwd=f"/home/{NAME}/shop")
    good.write_bytes(good.read_bytes() + f'{{"type": {KEY}}}\n{{"type": "{KEY}"}}\n'.encode())
    good.with_name(f"{NAME}-text.jsonl").write_text(f"{KEY}\n{KEY}\n")
    good.with_name(f"{NAME}-cut.jsonl.gz").write_bytes(b"\x1f\x8b" + KEY.encode())
    database = home / ".local/share/opencode/opencode.db"
    database.parent.mkdir(parents=True)
    with closing(sqlite3.connect(database)) as connection:
        connection.execute(f"CREATE TABLE session ({KEY})")
    with tarfile.open(tmp_path / f"{NAME}.tar.gz", "w:gz") as archive:
        archive.add(home, NAME)

    ledger = "--repo-root", out, "--log-file", out / "log", "--log-level", "debug"
    ingest = *ledger, "--write", "--workers", workers, "--metrics-file", out / "metrics"
    with HindsightServer({NAME: [memory(NAME, pasted)]}) as server:
        url = server.url.replace("//", f"//{NAME}:{PASSWORD}@") + f"?key={KEY}"
        runs = [cli(*ingest, "--home", home, "--hindsight-url", url)]
        server.intercept = lambda _: (400, {"detail": KEY}, {})
        runs.append(cli(*ingest, "--home", home, "--hindsight-url", url))
    runs.append(cli(*ingest, tmp_path / f"{NAME}.tar.gz"))
    assert [run.returncode for run in runs] == [3, 3, 3]
    assert json.loads(runs[0].stdout)["candidates"] == 2
    with (out / ".agent/kb-ingest/candidates.jsonl").open("a") as file:
        file.write(f'{{"text": "half a line with ghp_{TOKEN}\n')
    runs += [cli(name, *ledger) for name in ("audit", "verify")]
    runs.append(cli(*ingest, "--home", home))
    runs += [cli(*command, *ledger) for command in (["search", "export"], ["status"], ["list"])]

    everything = written(out, runs)
    assert b"nightly export" in everything
    assert [s for s in (TOKEN, PASSWORD, KEY, NAME) if s.lower().encode() in everything] == []


def test_the_writer_gates_text_that_a_faulty_step_let_through(tmp_path, monkeypatch):
    class OpenGate:
        def admit(self, messages, _):
            return list(messages)

    start = Step.__init__
    monkeypatch.setattr(Step, "__init__", lambda self, recipe, *_: start(self, recipe, OpenGate()))
    write_session(tmp_path / "home", "s", f"{ASK} password={PASSWORD}", ANSWER)
    summary = anyio.run(lambda: asyncingest.ingest(home=["home"], write=True))
    assert summary.candidates == 1
    assert PASSWORD.lower().encode() not in written(tmp_path / ".agent", [])
