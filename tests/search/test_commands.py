import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from asyncingest.api import ingest
from asyncingest.errors import IngestError, UsageError
from asyncingest.search.episodes import list_episodes, search
from asyncingest.search.lookup import show
from asyncingest.search.status import status
from tests.support import ANSWER, ASK, COMMAND, cli, write_session

pytestmark = pytest.mark.anyio


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "200"}
    with subprocess.Popen([*COMMAND, *arguments], stdout=theirs, env=environment) as process:
        os.close(theirs)
        output = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                output += chunk
    os.close(ours)
    assert process.returncode == 0
    return output.decode()


async def test_show_takes_a_prefix_of_any_key(example):
    [hit] = await search(example, "Dockerfile")
    for key in (hit.candidate_id, hit.episode_key.upper()):
        assert [episode.candidate_id for episode in show(example, key[:8])] == [hit.candidate_id]
    session = show(example, hit.source_key[:8])
    assert [episode.episode for episode in session] == [0, 1]
    assert show(example, hit.candidate_id, session=True) == session


async def test_show_refuses_an_id_that_names_nothing_or_several_things(example):
    with pytest.raises(IngestError, match="No episode"):
        show(example, "0" * 20)
    with pytest.raises(UsageError, match="hexadecimal"):
        show(example, "")
    keys = [k for e in await list_episodes(example) for k in (e.candidate_id, e.episode_key)]
    digits = [key[0] for key in keys]
    with pytest.raises(UsageError, match="ambiguous"):
        show(example, max(digits, key=digits.count))


async def test_status_counts_states_failures_redactions_and_months(settings):
    home = settings.home[0]
    write_session(home, "good", f"{ASK} See /home/dev/shop/log.txt", ANSWER)
    write_session(home, "short", "Hello")
    write_session(home, "bad").with_suffix(".jsonl.gz").write_bytes(b"\x1f\x8b\x08 cut short")
    (home / ".omp/agent/sessions/-shop/bad.jsonl").unlink()
    await ingest(settings)
    report = status(settings)
    counts = {"processed": 1, "unchanged": 0, "skipped": 1, "failed": 1, "candidates": 1}
    assert report.tools == {"omp": counts}
    [failure] = report.failures
    assert failure.error == "corrupt"
    assert failure.cause in on_a_terminal("status")
    assert sum(report.redactions.values()) == 1
    assert (report.months["2026-09"].sources, report.months["2026-09"].candidates) == (2, 1)


async def test_each_command_prints_one_line_of_json_to_a_pipe(example):
    def run(*arguments):
        return json.loads(cli(*arguments, "--repo-root", example.repo_root).stdout)

    [hit] = run("search", "lock", "timeout", "--tool", "codex", "--evidence", "fix")["hits"]
    [entry] = run("list", "--until", "2026-08-03", "-n", 1)["episodes"]
    [episode] = run("show", hit["episode_key"][:8])["episodes"]
    assert hit["candidate_id"] == entry["candidate_id"] == episode["candidate_id"]
    assert run("status")["sources"] == 5


async def test_session_text_is_neither_markup_nor_escapes_on_a_terminal(settings):
    text = "walnut [bold red]x[/] [/none] :smile: \x1b]0;title\x07 \x1b[2J \x9b2J \r \u202e"
    write_session(settings.home[0], "a", f"{text} {ASK}", ANSWER)
    await ingest(settings)
    [hit] = await search(settings, "walnut")
    key = hit.episode_key
    for command in (["search", "walnut"], ["list"], ["show", key], ["promote", key]):
        output = re.sub(r"\x1b\[[\d;]*m|\r\n", "", on_a_terminal(*command))
        assert "[bold red]x[/] [/none] :smile:" in output
        assert not re.search("[\x1b\x07\x9b\r\u202e]", output)


async def test_an_mcp_client_searches_and_reads_over_stdio(example):
    mcp = pytest.importorskip("mcp")
    arguments = [*COMMAND[1:], "mcp", "--repo-root", str(example.repo_root)]
    async with mcp.Client(
        mcp.StdioServerParameters(command=sys.executable, args=arguments)
    ) as client:
        tools = (await client.list_tools()).tools
        assert {tool.name: tool.annotations.read_only_hint for tool in tools} == dict.fromkeys(
            ("search", "show", "status"), True
        )
        found = await client.call_tool("search", {"query": "连接池", "tools": ["omp"]})
        [hit] = found.structured_content["hits"]
        shown = await client.call_tool("show", {"id": hit["episode_key"][:10]})
        assert "根本原因" in shown.structured_content["episodes"][0]["text"]
        assert (await client.call_tool("status", {})).structured_content["sources"] == 5
        refused = await client.call_tool("search", {"query": "x", "since": "last week"})
        assert refused.is_error
        assert "2026-09-01" in refused.content[0].text
