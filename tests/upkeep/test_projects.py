"""A project's path names its sessions, whatever each tool records of it."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import asyncingest
from asyncingest.keys import digest
from asyncingest.search.episodes import search
from asyncingest.search.filters import Filters
from asyncingest.settings import Settings
from asyncingest.sources import registry
from asyncingest.upkeep.forget import forget, remember
from tests.hindsight_server import HindsightServer, memory
from tests.sources.formats import CWD, FORMATS, put
from tests.sources.test_compliance_stores import aider, opencode, opencode_tree
from tests.support import ANSWER, ASK, rows

pytestmark = pytest.mark.anyio

LEDGER = Path(".agent/kb-ingest")
WRITE = Settings(write=True)
WITH_PROJECTS = sorted({*FORMATS, "aider", "opencode", "opencode-tree"})
WITHOUT = {"chatgpt", "claude-ai", "codex-history", "copilot-json", "hindsight", "opencode-history"}


def work_in(project: Path, name: str) -> list[Path]:
    """Give each adapter one session in *project*, and return the homes."""
    home, said = Path(f"home-{name}").absolute(), (f"{ASK} {name}", ANSWER)
    path = json.dumps(str(project))[1:-1].encode()
    slug = re.sub("[^A-Za-z0-9]+", "-", str(project)).strip("-")
    for each in FORMATS.values():
        data = each.file(*said).replace(CWD.encode(), path).replace(b'"s1"', f'"{name}"'.encode())
        data = data.replace(digest(CWD).encode(), digest(str(project)).encode())
        put(home, each.path.replace("s1", name).replace("srv-shop", slug), data)
    with closing(sqlite3.connect(opencode(home, said))) as db, db:
        db.execute("UPDATE session SET directory = ?, id = ?", (str(project), name))
        for table in ("message", "part"):
            db.execute(f"UPDATE {table} SET session_id = ?", (name,))
    header = opencode_tree(home, said)
    header.with_stem(f"ses_{name}").write_bytes(header.read_bytes().replace(CWD.encode(), path))
    header.unlink()
    messages = header.parents[2] / "message"
    (messages / "ses_1").rename(messages / f"ses_{name}")
    history = aider(home, said)
    started = history.read_bytes().replace(b"10:00:00", b"10:00:%02d" % len(name))
    put(project, history.name, started)
    history.unlink()
    return [home, project]


@pytest.fixture
def secret(tmp_path):
    return tmp_path / "Big_Clients/north.io/pay（1） app"


@pytest.fixture
def homes(secret, tmp_path):
    (tmp_path / "link").symlink_to("Big_Clients")
    return [*work_in(secret, "zebra"), *work_in(tmp_path / "Big_Client/shop", "yak")]


def held(word):
    return sum(word in row["text"] for row in rows(LEDGER / "candidates.jsonl"))


def test_no_adapter_is_left_out():
    assert registry.adapters().keys() == {*WITH_PROJECTS, *WITHOUT}


async def test_search_forget_and_undo_reach_every_tool(homes, secret):
    await asyncingest.ingest(home=homes, write=True)
    assert held("zebra") == held("yak") == len(WITH_PROJECTS)
    for tool in {registry.adapter(name).tool for name in WITH_PROJECTS}:
        only = Filters(tools=(tool,), project=str(secret))
        assert await search(Settings(), "zebra", only, 5), tool
        assert not await search(Settings(), "yak", only, 5), tool

    await forget(WRITE, projects=[str(secret)])
    homes += work_in(secret, "zebra-later")
    await asyncingest.ingest(home=homes, write=True)
    assert (held("zebra"), held("yak")) == (0, len(WITH_PROJECTS))

    await remember(WRITE, projects=[str(secret)])
    await asyncingest.ingest(home=homes, write=True)
    assert held("zebra-later") == len(WITH_PROJECTS)


@pytest.mark.parametrize(
    "glob",
    ["./Big_Clients", "./Big_Clients/*", "./Big_Client?/*.io", "./link", "./B*/*/pay（1） app/"],
)
async def test_an_exclusion_reaches_every_tool(homes, glob):
    await asyncingest.ingest(home=homes, write=True, exclude_project=[glob])
    assert (held("zebra"), held("yak")) == (0, len(WITH_PROJECTS))


async def test_an_exact_exclusion_reaches_every_tools_sessions_that_are_gone(homes, secret):
    await asyncingest.ingest(home=homes, write=True)
    for home in homes[:2]:
        shutil.rmtree(home)
    await asyncingest.ingest(home=homes[2:], write=True, exclude_project=[str(secret)])
    assert (held("zebra"), held("yak")) == (0, len(WITH_PROJECTS))


async def test_a_folder_is_not_the_bank_of_the_same_name(tmp_path):
    aider(tmp_path / "home", (f"{ASK} zebra", ANSWER))
    with HindsightServer({"shop": [memory("m1", "The marmot retries thrice.")]}) as server:
        await asyncingest.ingest(home=["home"], hindsight_url=server.url, write=True)
    assert not await search(Settings(), "marmot", Filters(project="home/shop"), 5)
    await forget(WRITE, projects=["home/shop"])
    assert (held("zebra"), held("marmot")) == (0, 1)
    await forget(WRITE, projects=["shop"])
    assert not held("marmot")


async def test_undoing_a_project_does_not_undo_another_of_the_same_name(tmp_path):
    aider(tmp_path / "home/b", (f"{ASK} zebra", ANSWER))
    await asyncingest.ingest(home=["home"], write=True)
    await forget(WRITE, projects=["home/a/shop", "home/b/shop"])
    await remember(WRITE, projects=["home/a/shop"])
    await asyncingest.ingest(home=["home"], write=True)
    assert not held("zebra")
