"""`--scheduler`, on a real `dask scheduler` and `dask worker` processes on 127.0.0.1."""

import json
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE

import anyio
import msgspec
import psutil
import pytest

import asyncingest
from asyncingest.engine import cluster
from asyncingest.errors import IngestError
from tests.engine.waiting import eventually, running
from tests.support import ANSWER, ASK, COMMAND, ROOT, cli, rows, write_session

pytest.importorskip("distributed")

LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")

# Runs in each worker. It records what is read there, and stages mishaps by a file's name.
PRELOAD = """
import os, time
from asyncingest.engine import step
from asyncingest.sources import reading

read, take_stamp, here = reading.read, step.take_stamp, os.environ["CLUSTER_FOLDER"]

def recorded(item):
    with open(f"{here}/read", "a") as file:
        print(item.path, file=file)
    if item.path.endswith("fatal.jsonl"):
        os._exit(1)
    if item.path.endswith("raising.jsonl"):
        raise SystemExit(open(item.path).read())
    if item.path.endswith("slow.jsonl") and not os.path.islink(f"{here}/stuck"):
        os.symlink(str(os.getpid()), f"{here}/stuck")
        time.sleep(600)
    return read(item)

def dask_setup(worker):  # Dask runs the module itself twice.
    reading.read = recorded
    step.take_stamp = lambda path: take_stamp(path.replace("unmounted.jsonl", "absent"))
"""


@contextmanager
def dask(folder, *arguments, code=ROOT):
    environment = os.environ | {
        "CLUSTER_FOLDER": str(folder),
        "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1",
        "DASK_TEMPORARY_DIRECTORY": str(folder),
        "PYTHONPATH": str(code),
    }
    command = sys.executable, "-m", "dask", *arguments, *LOOPBACK
    with (
        (folder / "dask.log").open("a") as log,
        running(*command, cwd=folder, env=environment, stderr=log) as process,
    ):
        yield process


class Cluster:
    def __init__(self, folder, scheduler):
        self.folder, self.scheduler = folder, scheduler
        file = folder / "scheduler.json"
        eventually(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def worker(self, *options, **named):
        return dask(self.folder, "worker", self.address, "--nthreads=1", *options, **named)

    def wait_for_workers(self, count):
        from distributed import Client

        with Client(self.address, set_as_default=False) as client:
            eventually(lambda: len(client.nthreads()) == count)

    def paths_read(self):
        return (self.folder / "read").read_text().splitlines()


@contextmanager
def scheduled(folder):
    with dask(folder, "scheduler", "--port=0", "--scheduler-file=scheduler.json") as process:
        yield Cluster(folder, process)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    (folder / "mishaps.py").write_text(PRELOAD)
    (folder / "read").touch()
    preload = f"--preload={folder / 'mishaps.py'}"
    with scheduled(folder) as made, made.worker(preload) as one, made.worker(preload) as two:
        made.wait_for_workers(2)
        processes = [psutil.Process(each.pid) for each in (made.scheduler, one, two)]
        family = [member for each in processes for member in (each, *each.children(True))]
        assert {c.laddr.ip for each in family for c in each.net_connections()} == {"127.0.0.1"}
        yield made


@pytest.fixture
def home(tmp_path):
    for number in range(30):
        private = f"Mail pat{number}@corp-mail.net about /home/pat/export-{number}."
        write_session(tmp_path / "home", f"s{number}", f"{ASK} {private}", ANSWER)
    return tmp_path / "home"


def options(home, made):
    return "--home", home, "--write", "--checkpoint-every=4", "--scheduler", made.address


def local_candidates(home):
    anyio.run(lambda: asyncingest.ingest(home=[home], output_dir="local", write=True))
    return Path("local/candidates.jsonl").read_bytes()


def candidates():
    return Path(".agent/kb-ingest/candidates.jsonl").read_bytes()


def failure(done):
    assert done.returncode == 1
    return [json.loads(line) for line in done.stderr.splitlines()][-1]["message"]


def test_candidates_equal_a_local_run_also_when_a_worker_is_killed(pair, home):
    write_session(home, "slow")
    with running(*COMMAND, *options(home, pair), stdout=PIPE, stderr=PIPE) as run:
        eventually((pair.folder / "stuck").is_symlink)
        os.kill(int(os.readlink(pair.folder / "stuck")), signal.SIGKILL)
        output, log = run.communicate(timeout=120)
    assert run.returncode == 0
    assert json.loads(output)["processed"] == 31
    assert all(json.loads(line)["event"] for line in log.splitlines())
    assert candidates() == local_candidates(home)
    assert set(map(str, home.rglob("*.jsonl"))) <= set(pair.paths_read())


def test_the_client_listens_nowhere_and_reaches_only_the_scheduler(pair, home):
    program = (
        "import sys; from asyncingest.cli.main import main; used = open('sockets', 'w', 1)\n"
        "kinds = 'socket.connect', 'socket.bind', 'socket.sendto'\n"
        "sys.addaudithook(lambda e, a: e in kinds and print(e, *a[1], file=used)); main()"
    )
    with running(sys.executable, "-c", program, *options(home, pair)) as run:
        assert run.wait(timeout=120) == 0
    used = set(Path("sockets").read_text().splitlines())
    assert used == {f"socket.connect 127.0.0.1 {pair.address.rpartition(':')[2]}"}
    assert candidates() == local_candidates(home)


def test_a_source_that_kills_workers_fails_alone(pair, home):
    write_session(home, "fatal")
    done = cli(*options(home, pair))
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["processed"], summary["failed"]) == (3, 30, 1)
    errors = {row["error"] for row in rows(Path(".agent/kb-ingest/manifest.jsonl"))}
    assert errors == {"", "worker_died"}


def test_an_archives_ungated_members_stay_on_this_machine(pair, home):
    with zipfile.ZipFile("backup.zip", "w") as archive:
        for path in home.rglob("*.jsonl"):
            archive.write(path, path.relative_to(home))
    before = pair.paths_read()
    assert cli("ingest", "backup.zip", "--write", "--scheduler", pair.address).returncode == 0
    assert pair.paths_read() == before
    assert candidates() == local_candidates(home)


def test_an_exclusion_means_the_clients_folder_and_not_a_workers(pair, home, tmp_path):
    write_session(home, "secret", cwd=str(tmp_path / "clients/north"))
    done = cli(*options(home, pair), "--exclude-project=./clients")
    assert json.loads(done.stdout)["processed"] == 30


def test_a_file_that_workers_cannot_see_does_not_pass_for_gone(pair, home):
    write_session(home, "unmounted")
    assert "same path" in failure(cli(*options(home, pair)))


def test_a_workers_exception_stops_the_run_and_its_text_stays_there(pair, home):
    write_session(home, "raising", "A zanzibarian question.")
    done = cli(*options(home, pair))
    assert "could not run its task (SystemExit)" in failure(done)
    assert "zanzibarian" not in done.stderr + (pair.folder / "dask.log").read_text()


@pytest.mark.anyio
@pytest.mark.parametrize("is_delivered", [True, False])
async def test_a_task_that_errs_does_not_hang_the_run(pair, home, monkeypatch, is_delivered):
    def task(version, recipe, jobs):
        if not pickle.loads(jobs):
            return msgspec.msgpack.encode([])
        if is_delivered:
            raise LookupError
        return task(version, recipe, jobs)  # Dask cannot pickle so deep a traceback.

    monkeypatch.setattr(cluster, "_task", lambda: task)
    monkeypatch.setattr(cluster, "CHECK_SECONDS", 0.2)
    with anyio.fail_after(50), pytest.raises(IngestError, match="could not run its task"):
        await asyncingest.ingest(home=[home], scheduler=pair.address)


@pytest.mark.anyio
async def test_workers_of_another_version_are_refused(pair, home, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "0.0.0")
    with pytest.raises(IngestError, match="another version"):
        await asyncingest.ingest(home=[home], scheduler=pair.address)


def test_one_worker_with_other_rules_is_refused_before_any_work(pair, home, tmp_path):
    shutil.copytree(ROOT / "asyncingest", tmp_path / "other/asyncingest")
    with (tmp_path / "other/asyncingest/privacy/gate.py").open("a") as file:
        file.write("ANOTHER_RULE = 1\n")
    with pair.worker("--no-nanny", code=tmp_path / "other"):
        pair.wait_for_workers(3)
        before = pair.paths_read()
        assert "other rules" in failure(cli(*options(home, pair)))
        assert pair.paths_read() == before
    pair.wait_for_workers(2)


def test_a_scheduler_without_workers_or_that_dies_is_a_clear_error(home, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 0.3)
    (tmp_path / "mishaps.py").write_text(PRELOAD)
    write_session(home, "slow")
    with scheduled(tmp_path) as made:
        with pytest.raises(IngestError, match="no workers"):
            anyio.run(lambda: asyncingest.ingest(home=[home], scheduler=made.address))
        with (
            made.worker("--no-nanny", "--preload=mishaps.py"),
            running(*COMMAND, *options(home, made), stderr=PIPE) as run,
        ):
            eventually((tmp_path / "stuck").is_symlink)
            made.scheduler.kill()
            log = run.communicate(timeout=120)[1]
    assert "Cannot reach" in failure(subprocess.CompletedProcess([], run.returncode, "", log))


@pytest.mark.anyio
@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{}", "nonsense://127.0.0.1:{}"])
async def test_an_unreachable_scheduler_is_a_clear_error(home, monkeypatch, address):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = address.format(reserved.getsockname()[1])
        with pytest.raises(IngestError, match="Cannot reach the Dask scheduler"):
            await asyncingest.ingest(home=[home], scheduler=address)
