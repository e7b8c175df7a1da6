"""Agreement with a ledger that the original wrote, and the real samples end to end."""

import json
import shutil

import pytest

from tests.hindsight_server import HindsightServer
from tests.support import SHARED, cli, needs_shared, rows

pytestmark = needs_shared

ORIGINAL = SHARED / "conformance/ledger-v19"
FILES = ("manifest.jsonl", "candidates.jsonl", "rejected.jsonl", "source-article-map.jsonl")


def writable_copy(source, target):
    shutil.copytree(source, target, copy_function=shutil.copyfile)
    for folder in (target, *target.rglob("*/")):
        folder.chmod(0o700)
    return target


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    root = tmp_path_factory.mktemp("conformance")
    home = writable_copy(SHARED / "conformance/home", root / "home")
    replies = json.loads((SHARED / "conformance/hindsight-replies.json").read_text())
    memories = replies["/v1/default/banks/shop/memories/list"]["items"]
    with HindsightServer({"shop": memories}) as server:
        options = "--repo-root", root / "repo", "--hindsight-url", server.url
        done = cli("--home", home, "--write", *options)
    assert done.returncode == 0, done.stderr
    return root / "repo/.agent/kb-ingest", done


def test_every_source_has_the_originals_keys_and_state(ours):
    def facts(folder):
        names = "project_key", "content_hash", "parse_status", "skip_reason", "record_type"
        return sorted(
            [row[name] for name in names]
            + [row["source_key"], row["session_hash"]] * (row["record_type"] != "prompt-history")
            for row in rows(folder / "manifest.jsonl")
        )

    assert facts(ours[0]) == facts(ORIGINAL)


def test_every_field_of_the_original_is_there_with_its_type(ours):
    def types(row):
        return {(name, type(value)) for name, value in row.items()}

    ledger, done = ours
    for name in FILES:
        assert all(types(row) >= types(rows(ORIGINAL / name)[0]) for row in rows(ledger / name))
    assert types(json.loads(done.stdout)) >= types(rows(ORIGINAL / "summary.json")[0])


def test_nothing_hidden_or_private_is_in_any_output(ours):
    ledger, done = ours
    files = [path.read_bytes() for path in ledger.parent.rglob("*") if path.is_file()]
    written = b"".join([*files, done.stdout.encode(), done.stderr.encode()])
    assert [word for word in (b"hidden-", b"mallow", b"plum-orchard") if word in written] == []


def test_the_originals_ledger_keeps_all_its_candidates_without_sources(tmp_path):
    def kept(folder):
        return {(row["candidate_id"], row["text"]) for row in rows(folder / "candidates.jsonl")}

    ledger = writable_copy(ORIGINAL, tmp_path / "ledger")
    (tmp_path / "home").mkdir()
    assert cli("--home", "home", "--output-dir", ledger, "--write").returncode == 0
    assert kept(ledger) == kept(ORIGINAL)


def test_the_samples_ingest_alike_on_any_number_of_workers_and_then_stay_unchanged(tmp_path):
    home = writable_copy(SHARED / "samples/home", tmp_path / "home")

    def run(folder, *options):
        summary = json.loads(
            cli("--home", home, "--write", "--output-dir", folder, *options).stdout
        )
        return summary, (tmp_path / folder / "candidates.jsonl").read_bytes()

    first, candidates = run("one", "--concurrency", 1, "--workers", 0)
    assert (first["failed"], first["drifted_tools"]) == (0, [])
    assert first["processed"] > 100
    assert run("many", "--concurrency", 64, "--workers", 2)[1] == candidates
    second, again = run("one")
    assert (second["unchanged"], again) == (first["discovered"], candidates)
    assert cli("audit", "--output-dir", "one").returncode == 0
