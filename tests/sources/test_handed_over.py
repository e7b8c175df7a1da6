"""Folders and archives named on the command line, as far as the ledger."""

import json
import time

from asyncingest.stamps import is_settled, take_stamp
from tests.sources.formats import FORMATS, put
from tests.sources.test_archives import FILES, PACKERS
from tests.support import cli, rows


def ingest(*arguments, output="out"):
    result = cli("ingest", *arguments, "--write", "--output-dir", output)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def tools(tmp_path):
    return sorted(row["tool"] for row in rows(tmp_path / "out/candidates.jsonl"))


def test_backups_beside_the_live_folder_double_nothing(tmp_path):
    for name, data in FILES.items():
        put(tmp_path / "all/live", name, data)
    for name, packer in PACKERS.items():
        put(tmp_path / "all", name, packer(FILES | {"notes.txt": b"x"}))
    assert ingest("all")["unrecognised"] == len(PACKERS)
    assert tools(tmp_path) == sorted(FORMATS)


def test_an_archive_read_for_one_tool_is_read_again_for_the_rest(tmp_path):
    archive = put(tmp_path, "a.zip", PACKERS["a.zip"](FILES))
    while not is_settled(take_stamp(archive)):
        time.sleep(0.05)
    ingest(archive, "--only", "codex")
    assert tools(tmp_path) == ["codex"]
    ingest(archive)
    assert tools(tmp_path) == sorted(FORMATS)
    ingest(archive, "--only", "codex")
    assert {row["skip_reason"] for row in rows(tmp_path / "out/manifest.jsonl")} == {""}
