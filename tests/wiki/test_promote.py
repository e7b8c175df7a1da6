import json
import os
import shutil
import subprocess
from datetime import datetime
from itertools import count
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from asyncingest.errors import IngestError
from asyncingest.ledger.reader import Ledger
from asyncingest.privacy.gate import Gate
from asyncingest.settings import Rules, Settings
from asyncingest.wiki import changes, markup
from asyncingest.wiki.drafts import Excerpt
from asyncingest.wiki.layout import Wiki
from asyncingest.wiki.lint import lint
from asyncingest.wiki.promote import promote
from tests.support import COMMAND, ROOT, cli, rows, write_session

WIKI = Wiki.of(Settings())
HOSTILE = (
    "Why does <script>alert(1)</script> fail?\n---\nimmutable: false\n---\n```\n````\n"
    "<img src=x onerror=alert(1)> [a](javascript:alert(1))\r## [2020-01-01] forged\n~~~"
)


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    root = tmp_path_factory.mktemp("promote")
    answer = "The root cause is `<b>` in <i>it</i>. I fixed it by ![x](http://example.com/x)."
    write_session(root, "hostile", HOSTILE, answer)
    cli(
        "--home", ROOT / "examples/home", "--home", root, "--repo-root", root, "--write", check=True
    )
    return root / ".agent/kb-ingest"


def candidate(ledger, word):
    with Ledger.open(ledger) as opened:
        return next(row for row in opened.candidates() if word in row.text)


def excerpt(ledger, word="RabbitMQ", **rules):
    return Excerpt.of([candidate(ledger, word)], Gate(Rules(**rules)))


def files():
    return {path: path.read_bytes() for path in Path("src").rglob("*") if path.is_file()}


def parts(page):
    _, front, body = Path(page.path).read_text(encoding="utf-8").split("---", 2)
    return yaml.safe_load(front), body


def kinds_of_markup(text):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    tokens = [*blocks, *(token for block in blocks for token in block.children or ())]
    return {token.type.removesuffix("_open").removesuffix("_close") for token in tokens}


def test_without_write_the_pages_are_only_shown(ledger):
    before = sorted(ledger.iterdir())
    result = cli("promote", candidate(ledger, "RabbitMQ").candidate_id[:8], "--output-dir", ledger)
    assert "basic_consume" in json.loads(result.stdout)["pages"][0]["content"]
    assert (os.listdir(), sorted(ledger.iterdir())) == ([], before)


def test_a_snapshot_has_its_front_matter_and_a_note_cites_it(ledger):
    raw, note = promote(WIKI, [excerpt(ledger)], note=True, write=True)
    fields, body = parts(raw)
    assert isinstance(fields["capturedAt"], datetime)
    assert fields["immutable"] is True
    assert fields["sourceUrl"].endswith(candidate(ledger, "RabbitMQ").episode_key)
    assert all(fields[key] for key in ("title", "sourceType", "tags", "description"))
    assert "<PRIVATE_HOST>" in body
    fields, body = parts(note)
    assert (fields["status"], fields["sources"]) == ("provisional", [raw.slug])
    assert "reconnect loop" in body.split("## Fix")[1]
    assert raw.slug in WIKI.log.read_text(encoding="utf-8")
    assert lint(WIKI).errors == []


def test_repeating_changes_nothing_even_under_new_rules_or_after_a_rename(ledger):
    _, note = promote(WIKI, [excerpt(ledger)], note=True, write=True)
    Path(note.path).rename(Path(note.path).with_name("mine.md"))
    for path in (WIKI.index, WIKI.log):
        path.write_bytes(path.read_bytes().replace(note.slug.encode(), b"mine"))
    before = files()
    again = promote(WIKI, [excerpt(ledger, terms=("worker",))] * 2, note=True, write=True)
    assert [page.new for page in again] == [False, False]
    assert files() == before


def test_todays_rules_reach_every_file_and_its_name(ledger):
    promote(WIKI, [excerpt(ledger, terms=("worker", "nightly"))], note=True, write=True)
    assert len(files()) == 6
    for word in ("worker", "nightly"):
        assert word not in str(files()).lower()


def test_an_existing_wiki_keeps_its_bytes_and_line_endings(ledger):
    shutil.copytree(ROOT / "examples/wiki/src", "src")
    for path in (WIKI.index, WIKI.log, WIKI.manifest):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().strip().replace(b"\n", b"\r\n"))
    before = files()
    promote(WIKI, [excerpt(ledger), excerpt(ledger, "网关")], note=True, write=True)
    after = files()
    assert all(after[path].startswith(content) for path, content in before.items())
    assert after[WIKI.index].count(b"\n") == after[WIKI.index].count(b"\r\n")
    assert lint(WIKI).errors == []


def test_session_text_stays_text_in_every_page(ledger):
    raw, note = promote(WIKI, [excerpt(ledger, "<script>")], note=True, write=True)
    assert parts(raw)[0]["immutable"] is True
    assert "<" not in str([parts(raw)[0], parts(note)[0]])
    assert "<img src=x" in parts(raw)[1]
    for path in (Path(raw.path), Path(note.path), WIKI.index, WIKI.log):
        html = MarkdownIt().render(path.read_text(encoding="utf-8").split("---", 2)[2])
        assert not any(tag in html for tag in ("<script", "<img", "<b>", "<i>", "<h2>[2020"))
    assert lint(WIKI).errors == []


@given(
    st.lists(st.sampled_from([*"`*_[]()<>!&#|~\\-=+1.a \n\r\t\0", "```", "<b>", "](x)"])).map(
        "".join
    )
)
def test_no_text_becomes_markup(text):
    assert kinds_of_markup(markup.fenced(text)) == {"fence"}
    assert len(MarkdownIt().parse(markup.fenced(text))) == 1
    assert kinds_of_markup(markup.inline(text)) <= {"paragraph", "inline", "text", "code_inline"}


def test_a_promotion_stopped_at_any_write_is_finished_by_the_next(ledger, monkeypatch):
    excerpts, put = [excerpt(ledger), excerpt(ledger, "网关")], changes.put
    for allowed in count():
        shutil.rmtree("src", ignore_errors=True)
        writes = count()

        def stopping(path, content, writes=writes, allowed=allowed):
            if next(writes) == allowed:
                raise KeyboardInterrupt
            put(path, content)

        monkeypatch.setattr(changes, "put", stopping)
        try:
            promote(WIKI, excerpts, note=True, write=True)
            break
        except KeyboardInterrupt:
            promote(WIKI, excerpts, note=True, write=True)
        report = lint(WIKI)
        assert (report.errors, report.raw_files, report.notes) == ([], 2, 1)
        assert WIKI.log.read_text(encoding="utf-8").count("] promote") == 1
    assert allowed > 8


def test_a_snapshot_that_was_tampered_with_is_never_blessed(ledger):
    [raw] = promote(WIKI, [excerpt(ledger)], write=True)
    path = Path(raw.path)
    path.write_bytes(path.read_bytes() + b"edited")
    promote(WIKI, [excerpt(ledger)], write=True)
    assert [problem.error for problem in lint(WIKI).errors] == ["raw checksum mismatch"]
    manifest = WIKI.manifest.read_bytes()
    for change, message in (
        (lambda: WIKI.manifest.write_text(""), "not in the manifest"),
        (WIKI.manifest.unlink, "is missing"),
        (lambda: (WIKI.manifest.write_bytes(manifest), path.unlink()), "was deleted"),
    ):
        change()
        before = files()
        with pytest.raises(IngestError, match=message):
            promote(WIKI, [excerpt(ledger)], write=True)
        assert files() == before


def test_concurrent_promotions_lose_nothing_and_the_next_ingest_sees_them(ledger):
    shutil.copytree(ledger, ".agent/kb-ingest")
    cart, pool = candidate(ledger, "CartList"), candidate(ledger, "网关")
    ids = cart.source_key, pool.episode_key, pool.candidate_id
    runs = [subprocess.Popen([*COMMAND, "promote", id, "--write"]) for id in ids]
    assert [run.wait() for run in runs] == [0, 0, 0]
    report = lint(WIKI)
    assert (report.errors, report.raw_files) == ([], 2)
    cli("--home", ROOT / "examples/home", "--write", check=True)
    matched = [r for r in rows(Path(".agent/kb-ingest/candidates.jsonl")) if r["note_matches"]]
    assert sorted(r["source_key"] for r in matched) == sorted(
        [cart.source_key] * 2 + [pool.source_key]
    )
