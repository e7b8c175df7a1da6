import os
from pathlib import Path

import pytest

from asyncingest.settings import Settings
from asyncingest.wiki import pages
from asyncingest.wiki.pages import Pages, signature

KEY = "ab" * 32
TERMS = ["lockfile", "docker", "pnpm", "frozen-lockfile", "layer", "install"]


def page(path, front, body=""):
    file = Path("src/content", path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"---\n{front}\n---\n{body}", encoding="utf-8")
    return file


def matches(terms=(), key=KEY):
    return Pages.load(Settings()).matches(key, terms)


def test_without_a_wiki_nothing_matches():
    assert signature(Settings()) == ""
    assert matches(TERMS) == []


def test_a_snapshot_and_the_notes_citing_it_cover_its_episode():
    page("raw/zh-cn/snap.md", f"episodes: [{KEY}]")
    page("note/en/cites.md", "sources:\n  - snap")
    page("note/en/retired.md", "status: deprecated\nsources: [snap]")
    page("note/en/other.md", "sources: [snap-2]")
    assert matches() == ["cites", "snap"]
    assert matches(key="cd" * 32) == []


def test_a_note_about_the_terms_matches_and_one_that_brushes_them_does_not():
    page("note/en/stale.md", "title: Stale lockfiles in Docker", "Run pnpm install first.")
    page("note/en/ports.md", "title: Docker networking", "Install the proxy layer.")
    assert matches(TERMS) == ["stale"]
    assert matches(["docker"]) == []


def test_chinese_terms_are_found_inside_sentences():
    page("note/zh-cn/pool.md", "title: 数据库连接池耗尽", "请求超时是因为事务没有提交。")
    assert matches(["连接池", "耗尽", "超时", "网关"]) == ["pool"]
    assert matches(["连接器", "超时", "字体", "网关"]) == []


def test_a_word_that_most_notes_use_is_no_evidence():
    for number in range(12):
        page(f"note/en/n{number}.md", "title: Other", " ".join(TERMS))
    assert matches(TERMS) == []


@pytest.mark.parametrize("content", [b"---\na: [\n---\n", b"\xff\xfe", b"---\n- a\n---\n", b""])
def test_a_broken_page_is_passed_over(content):
    good = page("raw/zh-cn/snap.md", f"episodes: [{KEY}]")
    good.with_name("broken.md").write_bytes(content)
    good.with_name("loop.md").symlink_to("loop.md")
    os.mkfifo(good.with_name("pipe.md"))
    assert signature(Settings())
    assert matches() == ["snap"]


def test_signature_follows_edits_renames_and_deletions(monkeypatch):
    monkeypatch.setattr(pages, "is_settled", lambda stamp: True)
    note = page("note/en/a.md", "title: A")
    seen = [signature(Settings())]
    assert signature(Settings()) == seen[0]
    for change in (
        lambda: page("note/en/a.md", "title: Another"),
        lambda: note.rename(note.with_name("b.md")),
        note.with_name("b.md").unlink,
    ):
        change()
        seen.append(signature(Settings()))
    assert len(set(seen)) == 4
