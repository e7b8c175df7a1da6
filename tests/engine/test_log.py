"""The log is an interface: docs/logs.md and the code must agree."""

import ast
import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from asyncingest.engine.summary import Summary
from asyncingest.errors import SOURCE_ERRORS
from tests.engine.waiting import running
from tests.support import COMMAND, ROOT, cli, rows, write_session

PAGE = (ROOT / "docs/logs.md").read_text()
HEAD = ["timestamp", "level", "run_id", "event"]


def table(heading):
    """Return the rows of a section's table, each cell as the names that it quotes."""
    section = PAGE.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("| `")]
    return [[re.findall(r"`([^`]+)`", cell) for cell in line.split("|")[1:-1]] for line in lines]


def events_in_code():
    for path in (ROOT / "asyncingest").rglob("*.py"):
        for function in ast.walk(ast.parse(path.read_text())):
            if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
                for call in ast.walk(function):
                    if isinstance(call, ast.Call) and ast.unparse(call.func) in (
                        "log.event",
                        "event",
                    ):
                        yield describe(call, function)


def describe(call, function):
    def resolved(node):
        assigned = [
            each.value
            for each in ast.walk(function)
            if isinstance(each, ast.Assign | ast.AnnAssign)
            and ast.unparse(each).startswith((f"{ast.unparse(node)} =", f"{ast.unparse(node)}:"))
        ]
        return assigned[0] if assigned else node

    name, *level = call.args
    words = [getattr(node, "value", None) for node in ast.walk(resolved(*level))] if level else []
    levels = {"debug", "info", "warning", "error"}.intersection(words) or {"info"}
    fields = {word.arg for word in call.keywords if word.arg}
    for word in call.keywords:
        fields |= set() if word.arg else {key.value for key in resolved(word.value).keys}
    return name.value, frozenset(levels), frozenset(fields)


def events(stderr):
    return [json.loads(line) for line in stderr.splitlines()]


def python(program, *arguments):
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.fixture
def home():
    for number in range(5):
        session = write_session(Path("home"), f"s{number}")
    session.with_name("private-name.jsonl.gz").write_bytes(b"\x1f\x8b\x08")
    return "home"


def test_the_page_lists_every_event_with_its_level_and_fields():
    documented = {(row[0][0], frozenset(row[1]), frozenset(row[2])) for row in table("Events")}
    assert set(events_in_code()) == documented


def test_the_page_lists_every_error_code_and_summary_field():
    assert [row[0][0] for row in table("Source errors")] == list(SOURCE_ERRORS)
    assert {name for row in table("Summary") for name in row[0]} == set(Summary.__struct_fields__)


def test_a_run_reports_its_start_progress_checkpoints_failures_and_finish(home):
    done = cli("--home", home, "--write", "--checkpoint-every=2", "--log-file=run.log")
    logged = events(done.stderr)
    fields = {row[0][0]: set(row[2]) for row in table("Events")}
    for line in logged:
        assert list(line)[:4] == HEAD
        assert set(line) - set(HEAD) == fields[line["event"]]
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", line["timestamp"])
    names = [line["event"] for line in logged]
    assert (names[0], names[-1]) == ("run_started", "run_finished")
    assert names.count("checkpoint_written") >= 3
    by_name = {line["event"]: line for line in logged}
    assert by_name["run_progressed"]["sources"] == 6
    assert by_name["source_failed"]["error"] == "corrupt"
    assert logged[-1]["summary"] == json.loads(done.stdout)
    assert set(logged[-1]["seconds"]) == {"discover", "open", "read", "write", "finish"}
    assert {line["run_id"] for line in logged} == {logged[-1]["summary"]["run_id"]}
    assert rows(Path("run.log")) == logged
    assert "private-name" not in done.stderr


def test_the_level_leaves_out_lesser_events(home):
    logged = events(cli("--home", home, "--log-level=warning").stderr)
    assert [line["event"] for line in logged] == ["source_failed"]


NOISY = """
import logging, threading, warnings
from asyncingest.cli.main import main
from asyncingest.engine import run

SECRET = "hunter" + "2"

class Finaliser:
    def __del__(self):
        raise ValueError(SECRET)

def noisy(settings):
    import distributed  # It sets up logging of its own.
    warnings.warn(SECRET)
    logging.getLogger("httpx").warning("GET %s", SECRET)
    logging.getLogger("distributed.client").error(SECRET, exc_info=ValueError(SECRET))
    Finaliser()
    thread = threading.Thread(target=int, args=[SECRET])
    thread.start()
    thread.join()
    raise KeyError(SECRET)

run.discover = noisy
main()
"""


def test_libraries_warnings_threads_and_crashes_give_json_without_their_text(home):
    pytest.importorskip("distributed")
    done = python(NOISY, "--home", home)
    assert done.returncode == 1
    assert "hunter2" not in done.stderr
    assert [(line["event"], line.get("logger")) for line in events(done.stderr)[1:]] == [
        ("warning_issued", None),
        ("library_logged", "httpx"),
        ("library_logged", "distributed.client"),
        ("exception_ignored", None),
        ("exception_ignored", None),
        ("command_failed", None),
    ]


@pytest.mark.parametrize("arguments", [["--no-such-flag"], ["--home", "\udcff\x1b[2J"]])
def test_a_command_that_cannot_start_says_so_in_json(arguments):
    last = events(cli(*arguments).stderr)[-1]
    assert last["event"] == "command_failed"
    assert last["code"] != "internal_error"
    assert "\x1b" not in last["message"]


def test_as_a_library_it_prints_nothing_and_follows_the_programs_logging(home):
    run = "import anyio, asyncingest; anyio.run(lambda: asyncingest.ingest(home=['home']))"
    assert python(run).stdout == ""
    assert "run_finished" in python(f"import logging; logging.basicConfig(level=20); {run}").stderr
    assert "run_finished" in python(f"import structlog; structlog.configure(); {run}").stdout


def test_a_terminal_gets_the_failed_files_name_and_no_routine_events(home):
    ours, theirs = os.openpty()
    command = *COMMAND, "--home", home, "--write", "--log-file=run.log"
    shown = b""
    with running(*command, stdout=theirs, stderr=theirs), suppress(OSError):
        os.close(theirs)
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    assert b"private-name.jsonl.gz" in shown
    assert b"Processed" in shown
    logged = {line["event"] for line in rows(Path("run.log"))}
    assert "run_finished" in logged
    assert not any(name.encode() in shown for name in logged)
