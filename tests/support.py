"""Builders and runners that the tests share."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
COMMAND = (sys.executable, "-m", "asyncingest")

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="no ../shared folder")

TIME = "2026-09-01T10:00:00.000Z"
ASK = "Why does the nightly export stall after the queue restarts on the staging cluster?"
ANSWER = "The consumer never resubscribes. I added a reconnect handler, and the tests pass."


def cli(*arguments, **options):
    """Run the command line as a process."""
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def jsonl(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def rows(path):
    return [json.loads(line) for line in path.read_bytes().split(b"\n") if line]


def omp_turns(*texts, time=TIME):
    """Return OMP records that alternate between user and assistant."""
    return jsonl(
        *(
            {
                "type": "message",
                "timestamp": time,
                "message": {
                    "role": ("user", "assistant")[index % 2],
                    "content": [{"type": "text", "text": text}],
                },
            }
            for index, text in enumerate(texts)
        )
    )


def write_session(home, name, *texts, session_id=None, cwd="/srv/shop", time=TIME):
    """Write an OMP session under *home*, and return its path."""
    path = home / ".omp/agent/sessions/-shop" / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    header = {"type": "session", "id": session_id or name, "timestamp": TIME, "cwd": cwd}
    path.write_bytes(jsonl(header) + omp_turns(*(texts or (ASK, ANSWER)), time=time))
    return path
