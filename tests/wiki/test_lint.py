import json
import os
import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

import pytest

from asyncingest.settings import Settings
from asyncingest.wiki.layout import Wiki
from asyncingest.wiki.lint import lint
from asyncingest.wiki.registers import unlisted
from tests.support import ROOT, cli

RAW = Path("src/content/raw/zh-cn/pool-exhaustion-review.md")
MANIFEST = Path("src/content/raw/.manifest.sha256")
NOTE = Path("src/content/note/zh-cn/connection-pool-leaks.md")
ENGLISH = Path("src/content/note/en/connection-pool-leaks.md")
INDEX = Path("src/content/information/zh-cn/kb-index.md")
LOG = Path("src/content/information/zh-cn/kb-log.md")


@pytest.fixture(autouse=True)
def example(tmp_path):
    shutil.copytree(ROOT / "examples/wiki/src", tmp_path / "src")


def errors(root="."):
    return [problem.error for problem in lint(Wiki.of(Settings(repo_root=Path(root)))).errors]


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def add(path, text):
    with path.open("a", encoding="utf-8") as file:
        file.write(text)


def register():
    lines = (
        f"{sha256(path.read_bytes()).hexdigest()}  zh-cn/{path.name}\n"
        for path in RAW.parent.glob("*.md")
    )
    MANIFEST.write_text("".join(lines), encoding="utf-8")


def commit():
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def test_the_example_passes():
    result = cli("lint")
    assert result.returncode == 0
    assert json.loads(result.stdout) == {"ok": True, "raw_files": 1, "notes": 2, "errors": []}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (MANIFEST.unlink, "missing raw manifest"),
        (lambda: add(MANIFEST, "abc  zh-cn/x.md\n"), "invalid raw manifest entry"),
        (lambda: add(MANIFEST, f"{'0' * 64}  ../note/x.md\n"), "invalid raw manifest entry"),
        (lambda: add(MANIFEST, f"{'0' * 64}  /x.md\n"), "invalid raw manifest entry"),
        (lambda: MANIFEST.write_text(""), "raw file missing from manifest"),
        (lambda: add(RAW, "\n"), "raw checksum mismatch"),
        (lambda: add(MANIFEST, f"{'0' * 64}  zh-cn/{RAW.name}\n"), "raw checksum mismatch"),
        (lambda: add(MANIFEST, f"{'0' * 64}  x.md\n"), "manifest points to missing raw file"),
        (lambda: edit(NOTE, "kind: concept\n", ""), "missing kind"),
        (lambda: edit(ENGLISH, "kind: concept", "kind: essay"), "invalid kind"),
        (lambda: edit(NOTE, "status: active", "status:"), "missing status"),
        (lambda: edit(NOTE, "status: active", "status: [active]"), "invalid status"),
        (lambda: edit(NOTE, f"\n  - {RAW.stem}", " []"), "missing sources"),
        (lambda: edit(NOTE, "sources:", "sources:\n  - a: b"), "invalid sources"),
        (lambda: edit(NOTE, RAW.stem, "review"), "source does not resolve to a raw slug"),
        (lambda: edit(NOTE, "kind: concept", "kind: [concept"), "unreadable note"),
        (lambda: edit(NOTE, "kind: concept", "kind: " + "[" * 100_000), "unreadable note"),
        (lambda: NOTE.write_text("标题", encoding="gbk"), "unreadable note"),
        (lambda: edit(INDEX, RAW.stem, f"s{RAW.stem}"), "raw slug missing from index"),
        (lambda: edit(INDEX, NOTE.stem, f"{NOTE.stem}-2"), "page missing from index"),
        (INDEX.unlink, "missing index"),
        (LOG.unlink, "missing log"),
        (lambda: edit(LOG, "[2026-09-03]", "2026-09-03"), "log has no parseable entry"),
        (lambda: LOG.write_text("## [2026-09-03] \nlater"), "log has no parseable entry"),
    ],
)
def test_each_fault_is_reported_in_its_words(change, expected):
    change()
    assert errors() == [expected]


def test_all_errors_come_together_from_evidence_to_log():
    LOG.write_text("")
    edit(NOTE, "kind: concept\n", "")
    add(RAW, "edited")
    result = cli("lint")
    assert result.returncode == 1
    assert [(p["error"], Path(p["path"])) for p in json.loads(result.stdout)["errors"]] == [
        ("raw checksum mismatch", RAW),
        ("missing kind", NOTE),
        ("log has no parseable entry", LOG),
    ]


def test_only_current_notes_of_the_canonical_locale_must_be_in_the_index():
    shutil.copy(ENGLISH, ENGLISH.with_name("english-only.md"))
    extra = shutil.copy(NOTE, NOTE.with_name("extra.md"))
    edit(extra, "active", "deprecated")
    assert errors() == []
    edit(extra, "deprecated", "provisional")
    assert errors() == ["page missing from index"]


def test_files_as_people_save_them_pass():
    edit(NOTE, "kind: concept", 'kind: "concept"  # A comment.')
    edit(NOTE, f"\n  - {RAW.stem}", f" ['{RAW.stem}']")
    edit(ENGLISH, f"\n  - {RAW.stem}", f" {RAW.stem}")
    checksum, name = MANIFEST.read_text().split()
    MANIFEST.write_text(f"\n{checksum.upper()} *./{name}\n\n")
    for path in (NOTE, INDEX, LOG, MANIFEST):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert errors() == []


@pytest.mark.parametrize("slug", ["no", "010", "2026-09-03", "两个 词"])
def test_a_slug_that_looks_like_another_type_resolves(slug):
    RAW.rename(RAW.with_name(f"{slug}.md"))
    register()
    for path in (NOTE, ENGLISH, INDEX):
        edit(path, RAW.stem, slug)
    assert errors() == []


@pytest.mark.parametrize("text", ["page", "age-limit", "old_age", "age.v2", "[x](age/other.md)"])
def test_a_slug_is_not_found_inside_another(text):
    assert unlisted({"age"}, text) == {"age"}


@pytest.mark.parametrize(
    "text", ["See age.", "[[age|x]]", "[x](../raw/age.md)", "(/note/age/)", "见age页", "_age_"]
)
def test_a_slug_is_found_however_it_is_cited(text):
    assert unlisted({"age"}, text) == set()


@pytest.mark.parametrize("path", [RAW, RAW.parent])
def test_a_symlink_to_the_same_bytes_is_an_error(path, tmp_path):
    path.symlink_to(path.rename(tmp_path / "moved"))
    assert "raw file is a symlink" in errors()


def test_git_reveals_an_edit_that_the_manifest_was_updated_for(tmp_path):
    commit()
    shutil.copy(RAW, RAW.with_name("added.md"))
    add(INDEX, "added")
    register()
    assert errors() == []
    add(RAW, "edited")
    register()
    assert errors() == errors(tmp_path) == ["raw snapshot changed or deleted"]


@pytest.mark.parametrize("change", [RAW.unlink, lambda: shutil.rmtree(MANIFEST.parent)])
def test_git_reveals_a_deletion(change):
    commit()
    change()
    assert "raw snapshot changed or deleted" in errors()


def test_git_reveals_a_rename_in_a_wiki_below_the_top_of_its_repository():
    os.renames("src", "site/src")
    commit()
    subprocess.run(["git", "mv", RAW, RAW.with_name("new.md")], cwd="site", check=True)
    assert "raw snapshot changed or deleted" in errors("site")


def test_the_history_check_is_skipped_without_git(monkeypatch):
    commit()
    add(RAW, "edited")
    register()
    monkeypatch.setenv("PATH", "")
    assert errors() == []


def test_init_starts_a_wiki_in_the_configured_layout_and_overwrites_nothing():
    Path("asyncingest.toml").write_text('[wiki]\nlocale = "en"\nraw = "raw"\nnotes = "pages"\n')
    assert cli("lint").returncode == 1
    assert "raw/.manifest.sha256" in json.loads(cli("init").stdout)["created"]
    index = Path("src/content/information/en/kb-index.md")
    index.write_text("Mine")
    assert json.loads(cli("init").stdout) == {"created": []}
    assert index.read_text() == "Mine"
    assert cli("lint").returncode == 0
