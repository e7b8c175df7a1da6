"""What is particular to each line-based format."""

import json

import pytest

from tests.sources.formats import (
    CWD,
    FORMATS,
    HIDDEN,
    claude,
    codex,
    codex_meta,
    omp,
    put,
    qwen,
    read_all,
    read_as,
    texts,
)
from tests.support import ANSWER, ASK, TIME, jsonl

ROLLOUT = FORMATS["codex"].path


@pytest.mark.parametrize("name", ["__advisor.jsonl", "__advisor.security.jsonl"])
def test_an_advisor_has_keys_but_no_messages(name):
    session = read_as("omp", FORMATS["omp"].file(), f"s1/{name}")
    assert (session.record_type, session.skip_reason) == ("advisor", "internal_control_plane")
    assert (session.id, session.messages) == ("s1", [])


def test_a_subagent_that_asked_for_the_advisors_name_is_read():
    assert texts(read_as("omp", FORMATS["omp"].file(), "s1/__advisor-2.jsonl")) == [ASK, ANSWER]


def test_files_without_a_header_are_told_apart_by_name():
    paths = ["2026-09-01T10_a/Scout.jsonl", "2026-09-01T10_b/Scout.jsonl", "-shop/own.jsonl"]
    assert len({read_as("omp", [omp("user", ASK)], path).id for path in paths}) == 3


def test_pi_loses_attached_files_but_not_typed_xml():
    attached = f'<skill name="pdf" location="x">\n{HIDDEN}\n</skill>\n\n{ASK}'
    typed = "<file>\nreport.txt\n</file>"
    records = [omp("user", attached), omp("user", "", content=typed)]
    assert texts(read_as("pi", records)) == [ASK, typed]


def test_a_codex_fork_is_keyed_by_its_first_header():
    parent = codex_meta(id="root", session_id="root", cwd="/srv/old")
    session = read_as("codex", [codex_meta(session_id="root"), parent, codex("user", ASK)])
    assert (session.project, session.id) == (CWD, "s1")
    assert session.former_ids == (("/srv/old", "root"),)


def test_codex_former_ids_follow_the_v19_ledger():
    assert read_as("codex", [codex_meta(session_id="s1")]).former_ids == ()
    without = read_as("codex", [codex_meta()])
    assert without.former_ids == ((CWD, without.content_hash),)


def test_a_reverted_codex_thread_has_a_session_for_each_file():
    session = read_as("codex", [codex_meta()], ROLLOUT.replace("s1.", "s1_r2."))
    assert session.id == "s1_r2"


def test_a_codex_subagent_keeps_only_its_own_answers():
    meta = codex_meta(source={"subagent": "review"}, subagent_history_start_ordinal=2)
    talk = [codex("assistant", HIDDEN), codex("user", HIDDEN), codex("assistant", ANSWER)]
    session = read_as("codex", [line | {"ordinal": n} for n, line in enumerate([meta, *talk])])
    assert texts(session) == [ANSWER]
    assert session.dropped == {"inherited_history": 1, "agent_prompt": 1}


@pytest.mark.parametrize(
    "parts",
    [
        [f"# Context from my IDE setup:\n{HIDDEN}\n\n## My request for Codex:\n{ASK}\n"],
        [f"\n# Files mentioned by the user:\n{HIDDEN}\n## My request for Codex:\n{ASK}"],
        ["<image name=[Image #1]>", "</image>", ASK],
        [f"# AGENTS.md instructions for x\n\n<INSTRUCTIONS>\n{HIDDEN}\n</INSTRUCTIONS>", ASK],
        [f"<skill>\n{HIDDEN}\n</skill>\n{ASK}"],
    ],
)
def test_codex_context_is_parted_from_the_request(parts):
    assert texts(read_as("codex", [codex("user", *parts)])) == [ASK]


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [(["hook.note", "user.text"], "b"), (["user.heartbeat", "unknown"], "b"), (["hook"], "a\nb")],
)
def test_codex_part_kinds_count_only_when_they_fit(kinds, expected):
    extra = {"internal_chat_message_metadata_passthrough": {"content_item_kinds": kinds}}
    assert texts(read_as("codex", [codex("user", "a", "b", **extra)])) == [expected]


@pytest.mark.parametrize("suffix", [".jsonl", ".json"])
def test_the_older_codex_layouts_are_read(tmp_path, suffix):
    header = {"id": "t1", "timestamp": TIME, "instructions": None}
    context = f"<environment_context>\n  <cwd>{CWD}</cwd>\n</environment_context>"
    talk = [codex("user", context), codex("user", ASK), codex("assistant", ANSWER)]
    items = [line["payload"] for line in talk]
    document = json.dumps({"session": header, "items": items}, indent=2).encode()
    lines = jsonl(header, {"record_type": "state"}, *items)
    put(tmp_path, f".codex/sessions/rollout-x{suffix}", document if suffix == ".json" else lines)
    [(_, session)] = read_all(home=(tmp_path,))
    assert (session.project, session.id, session.created_at) == (CWD, "t1", TIME)
    assert (texts(session), session.unknown_records) == ([ASK, ANSWER], 0)


def test_claude_keeps_what_was_typed_mid_turn_or_after_a_command():
    def queued(prompt, mode):
        attachment = {"type": "queued_command", "prompt": prompt, "commandMode": mode}
        return {"type": "attachment", "attachment": attachment}

    def command(arguments):
        tags = "<command-name>/goal</command-name>\n  <command-message>goal</command-message>"
        return claude("user", f"{tags}\n  <command-args>{arguments}</command-args>")

    records = [queued(ASK, "prompt"), queued(HIDDEN, "task-notification")]
    records += [command("pass the tests"), command("")]
    assert texts(read_as("claude-code", records)) == [ASK, "/goal pass the tests"]


def test_claude_keeps_an_interrupted_answer_but_not_the_clients_filler():
    def synthetic(words):
        return claude("assistant", "", message={"model": "<synthetic>", "content": words})

    records = [synthetic(ANSWER), synthetic("No response requested.")]
    assert texts(read_as("claude-code", records)) == [ANSWER]


def test_claude_loses_the_line_that_follows_a_tasks_notification():
    notice = f"<task-notification>\n{HIDDEN}\n</task-notification>"
    record = claude("user", f"{notice}\nRead the output file to retrieve the result: {HIDDEN}")
    assert texts(read_as("claude-code", [record])) == [notice]  # Which the gate removes.


def test_copilot_loses_a_skills_context_that_is_never_closed():
    record = {"type": "user.message", "data": {"content": f'<skill-context name="a">\n{HIDDEN}'}}
    session = read_as("copilot", [record])
    assert (texts(session), session.dropped) == ([], {"injected_context": 1})


def test_claude_reads_a_repeated_record_once():
    records = [claude("user", ASK, uuid=uuid) for uuid in ("u1", "u1", "u2")]
    assert [message.line for message in read_as("claude-code", records).messages] == [1, 3]


def test_a_claude_subagent_is_a_session_of_its_own(tmp_path):
    folder = ".claude/projects/-srv-shop/s1/subagents"
    put(tmp_path, f"{folder}/agent-a1.jsonl", jsonl(claude("assistant", ANSWER, isSidechain=True)))
    put(tmp_path, f"{folder}/workflows/w/journal.jsonl", jsonl({"type": "started"}))
    assert [(s.id, texts(s)) for _, s in read_all(home=(tmp_path,))] == [("agent-a1", [ANSWER])]


def test_qwen_prefers_the_text_that_was_shown():
    shown = qwen("user", f"{ASK}\n{HIDDEN}", systemPayload={"displayText": ASK})
    mid_turn = qwen("user", "Wait.", subtype="mid_turn_user_message")
    assert texts(read_as("qwen", [shown, mid_turn])) == [ASK, "Wait."]


def test_copilots_first_format_is_read(tmp_path):
    timeline = [("info", HIDDEN), ("user", ASK), ("user", 7), ("copilot", ANSWER)]
    entries = [{"type": kind, "text": words} for kind, words in timeline]
    data = json.dumps({"sessionId": "s1", "chatMessages": [], "timeline": entries}).encode()
    put(tmp_path, ".copilot/history-session-state/session_s1_1.json", data)
    [(_, session)] = read_all(home=(tmp_path,))
    assert (session.id, texts(session), session.bad_records) == ("s1", [ASK, ANSWER], 1)


def test_a_cursor_text_transcript_is_read_without_its_asides():
    data = f"""user:
<attached_files>{HIDDEN}</attached_files>
<user_query>
My YAML has
user:
in it.
</user_query>

assistant:
[Thinking] {HIDDEN}
[Tool call] Read
  path: {HIDDEN}

[Tool result] Read
{ANSWER}
"""
    session = read_as("cursor", data.replace("\n", "\r\n").encode(), "p/agent-transcripts/s.txt")
    assert [(m.role, m.line, m.text) for m in session.messages] == [
        ("user", 1, "My YAML has\nuser:\nin it."),
        ("assistant", 9, ANSWER),
    ]
