"""The plugin in docs/plugins.md, installed as a package installer would leave it."""

import json
import os
import re
import tomllib

import pytest

from tests.sources.formats import put
from tests.support import ANSWER, ASK, ROOT, cli, jsonl, rows

BLOCKS = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL))


@pytest.fixture
def run(tmp_path):
    site = tmp_path / "site"
    [(group, points)] = tomllib.loads(BLOCKS["toml"])["project"]["entry-points"].items()
    declared = f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in points.items())
    put(site, "chatter_source.py", BLOCKS["python"].encode())
    put(site, "chatter_source-1.dist-info/entry_points.txt", declared.encode())
    put(site, "chatter_source-1.dist-info/METADATA", b"Name: chatter-source\nVersion: 1\n")
    lines = [{"chatter": 1, "who": "user", "says": ASK}, {"who": "assistant", "says": ANSWER}]
    put(tmp_path, "home/.chatter/logs/today.chat", jsonl(*lines))
    return lambda *arguments: cli(*arguments, env=os.environ | {"PYTHONPATH": str(site)})


def test_the_plugin_is_short():
    assert len(BLOCKS["python"].splitlines()) < 40


def test_an_installed_plugin_is_ingested_and_its_upgrade_reprocesses(run, tmp_path):
    def statuses():
        assert run("--home", "home", "--write", "--output-dir", "out").returncode == 0
        return [(r["tool"], r["parse_status"]) for r in rows(tmp_path / "out/manifest.jsonl")]

    assert statuses() == [("chatter", "processed")]
    [candidate] = rows(tmp_path / "out/candidates.jsonl")
    assert candidate["text"] == f"[user] {ASK}\n[assistant] {ANSWER}"
    assert statuses() == [("chatter", "unchanged")]
    metadata = tmp_path / "site/chatter_source-1.dist-info/METADATA"
    metadata.write_text("Name: chatter-source\nVersion: 2\n")
    assert statuses() == [("chatter", "processed")]


def test_a_plugins_file_is_recognised_anywhere(run, tmp_path):
    (tmp_path / "home/.chatter/logs").rename(tmp_path / "loose")
    [tool] = json.loads(run("sources", "loose", "--only", "chatter").stdout)["tools"]
    assert (tool["tool"], tool["files"]) == ("chatter", 1)


@pytest.mark.parametrize(
    "code",
    ["import absent", "CHATTER = 1", BLOCKS["python"].replace('name="chatter"', 'name="pi"')],
)
def test_a_broken_plugin_stops_the_run_and_is_named(run, tmp_path, code):
    put(tmp_path, "site/chatter_source.py", code.encode())
    result = run("sources", "--home", "home")
    assert result.returncode == 1
    assert "Upgrade or uninstall chatter-source" in result.stderr
