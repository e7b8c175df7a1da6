"""Files that the tools themselves wrote, counted again here by other means."""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from asyncingest.keys import digest, hash_identifier
from asyncingest.privacy.gate import Gate, Tally
from asyncingest.sources import registry
from tests.sources.formats import keys_and_texts, read_all, texts
from tests.support import SHARED, needs_shared, rows

pytestmark = needs_shared

HOME = SHARED / "samples/home"
INJECTED = re.compile(
    r"^\s*(</?[a-z]+[_-][a-z_-]+[ >]|<INSTRUCTIONS>|# AGENTS\.md instr|\[Request interrupted"
    r"|Caveat: The messages|This session is being continued|Stop hook feedback|Base directory for)",
    re.MULTILINE,
)


def words(content):
    if isinstance(content, str):
        return content.strip()
    return "".join(p["text"] for p in content if p["type"].endswith("text")).strip()


def omp_turn(record):
    message = record.get("message", {})
    if message.get("role") in ("user", "assistant") and words(message["content"]):
        return message["role"]
    return None


def codex_turn(record):
    item = record.get("payload", record)
    if item.get("type") != "message" or not words(item["content"]):
        return None
    is_context = item["role"] == "user" and words(item["content"]).startswith(("<", "# AGENTS.md"))
    return None if is_context or item["role"] == "developer" else item["role"]


def claude_turn(record):
    if record.get("attachment", {}).get("commandMode") == "prompt":
        return "user"
    if "message" not in record or not (said := words(record["message"]["content"])):
        return None
    if record["type"] == "assistant":
        return None if said.startswith("API Error") else "assistant"
    if record.get("isMeta") or record["isSidechain"] or record.get("isCompactSummary"):
        return None
    is_typed = re.search("<command-args>[^<]", said) or not said.startswith(("<", "[Request"))
    return "user" if is_typed else None


def copilot_turn(record):
    role, _, kind = record["type"].partition(".")
    if kind != "message" or role == "system" or not record["data"]["content"].strip():
        return None
    return None if role == "user" and "agentId" in record else role


def cursor_turn(record):
    return record["role"] if words(record["message"]["content"]) != "[REDACTED]" else None


COUNTERS = {
    "omp": omp_turn,
    "pi": omp_turn,
    "codex": codex_turn,
    "claude-code": claude_turn,
    "copilot": copilot_turn,
    "cursor": cursor_turn,
}


@pytest.fixture(scope="module")
def samples():
    gate, results = Gate(), read_all(home=(HOME,), only=tuple(COUNTERS))
    return [(item, session, gate.admit(session.messages, Tally())) for item, session in results]


@pytest.mark.parametrize("adapter", COUNTERS)
def test_visible_messages_agree_with_an_independent_count(samples, adapter):
    ours = {Path(item.path): (s, kept) for item, s, kept in samples if item.adapter == adapter}
    assert set(ours) == set((HOME / f".{adapter.removesuffix('-code')}").rglob("*.jsonl")) != set()
    for path, (session, kept) in ours.items():
        once = {record.get("uuid", line): record for line, record in enumerate(rows(path))}
        turns = Counter(map(COUNTERS[adapter], once.values()))
        assert sum(m.role == "user" for m in kept) == turns["user"], path
        said = [m for m in session.messages if m.role == "assistant" and m.text.strip()]
        assert len(said) == turns["assistant"], path
        assert (session.bad_records, session.unknown_records) == (0, 0)


def test_no_injected_text_is_left_as_the_users_words(samples):
    typed = [m.text for _, _, kept in samples for m in kept if m.role == "user"]
    assert len(typed) > 400
    assert [found[0] for text in typed if (found := INJECTED.search(text))] == []


def test_every_sample_is_recognised_without_its_folder(samples, tmp_path):
    for number, (item, _, _) in enumerate(samples):
        if item.adapter != "omp":  # The long OMP sample is Pi's, copied.
            (tmp_path / f"{item.adapter}.{number}{Path(item.path).suffix}").symlink_to(item.path)
    recognised = {Path(item.path).name: item.adapter for item, _ in read_all(paths=(tmp_path,))}
    assert recognised == {path.name: path.name.partition(".")[0] for path in tmp_path.iterdir()}


def test_keys_equal_the_v19_ledgers():
    ours = set()
    for item, session in read_all(home=(SHARED / "conformance/home",), only=("omp", "codex")):
        identity = map(hash_identifier, (session.project, session.id))
        key = digest(registry.adapter(item.adapter).tool, *identity, session.content_hash)
        # Prompt history is identified by where it lies.
        ours.add(session.content_hash if session.record_type == "prompt-history" else key)
    assert ours == {
        row["content_hash" if row["record_type"] == "prompt-history" else "source_key"]
        for row in rows(SHARED / "conformance/ledger-v19/manifest.jsonl")
        if row["tool"] in ("omp", "codex")
    }


def test_awkward_inputs_keep_and_drop_what_they_should(tmp_path):
    subprocess.run([sys.executable, SHARED / "awkward_inputs.py", tmp_path], check=True)
    for home in tmp_path.iterdir():
        expected = json.loads((home / "expected.json").read_bytes())
        text = "\n".join(text for _, session in read_all(home=(home,)) for text in texts(session))
        assert [text.count(phrase) for phrase in expected["keep"]] == [1] * len(expected["keep"])
        assert not any(phrase in text for phrase in expected["drop"])
        assert keys_and_texts(paths=(home,)) == keys_and_texts(home=(home,))
