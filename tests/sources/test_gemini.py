"""Gemini CLI's change log and its older documents."""

import json
from hashlib import sha256
from pathlib import Path

import pytest

from asyncingest.errors import SourceError
from asyncingest.sources.tools import gemini
from tests.sources.formats import CWD, HIDDEN, keys_and_texts, put, read_all, read_as, texts
from tests.support import ANSWER, ASK, SHARED, TIME, cli, jsonl, needs_shared, rows

PATH = ".gemini/tmp/shop/chats/session-1.jsonl"
HEADER = {"sessionId": "s1", "projectHash": sha256(CWD.encode()).hexdigest(), "startTime": TIME}


def said(key, kind, content, **facts):
    return {"id": key, "timestamp": TIME, "type": kind, "content": content, **facts}


TALK = [said("m1", "user", [{"text": ASK}]), said("m2", "gemini", ANSWER)]


def read(*records):
    return read_as("gemini", [HEADER, *records], PATH)


def test_a_session_is_found_with_its_project(tmp_path, monkeypatch):
    put(tmp_path, PATH, jsonl(HEADER, *TALK))
    put(tmp_path, ".gemini/tmp/shop/logs.json", b"[]")
    put(tmp_path, ".gemini/tmp/shop/.project_root", f"{CWD}\n".encode())
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    [(_, session)] = read_all()
    assert (session.id, session.project_key) == ("s1", HEADER["projectHash"])
    assert session.project_path == CWD
    assert [(m.role, m.line) for m in session.messages] == [("user", 2), ("assistant", 3)]
    assert keys_and_texts(paths=(tmp_path,)) == keys_and_texts()


def test_without_that_file_the_context_tells_the_project():
    context = f"<session_context>\n- **Directories:**\n  - /other\n  - {CWD}\n</session_context>"
    session = read({"$set": {"messages": [said("c", "user", context)]}})
    assert (session.project_path, session.messages) == (CWD, [])


def test_a_message_written_again_is_completed_in_its_place():
    session = read(TALK[0], said("m2", "gemini", "The"), said("m3", "user", "Go."), TALK[1])
    assert texts(session) == [ASK, ANSWER, "Go."]


def test_what_a_rewind_withdraws_stays():
    again = said("m3", "user", ASK)
    session = read(*TALK, {"$rewindTo": "m1"}, {"$set": {"messages": []}}, again)
    assert texts(session) == [ASK, ANSWER, ASK]
    assert session.unknown_records == 0


def test_a_compression_doubles_nothing():
    summary = f"<scratchpad>\n{HIDDEN}\n</scratchpad>\n<state_snapshot>\n</state_snapshot>"
    rewritten = [
        said("a", "user", summary),
        said("b", "gemini", "Got it. Thanks for the additional context!"),
        said("m1", "user", HIDDEN),
        said("d", "gemini", [{"text": HIDDEN, "thought": True}, {"text": ANSWER}]),
        7,
        said("e", "user", "New."),
    ]
    session = read(*TALK, {"$set": {"messages": rewritten}})
    assert texts(session) == [ASK, ANSWER, "New."]
    assert (session.dropped, session.bad_records) == ({"compaction_summary": 2}, 1)


def test_only_visible_prose_is_read():
    session = read(
        said("a", "info", HIDDEN),
        said("b", "user", [{"functionResponse": {"output": HIDDEN}}]),
        said("c", "user", f"I ran the following shell command:\n```sh\n{HIDDEN}\n```"),
        said("d", "user", f"/chat save {HIDDEN}"),
        said("e", "user", [{"text": HIDDEN}], displayContent=[{"text": "@a.py Why?"}]),
        said("f", "user", {"text": f"/tmp is full.\n<system_note>\n{HIDDEN}\n</system_note>"}),
    )
    assert texts(session) == ["@a.py Why?", "/tmp is full."]


def test_a_subagents_task_is_not_the_users():
    session = read_as("gemini", [HEADER | {"kind": "subagent"}, *TALK], PATH)
    assert (texts(session), session.dropped) == ([ANSWER], {"agent_prompt": 1})


def test_a_long_log_is_streamed_and_still_doubles_nothing(monkeypatch):
    monkeypatch.setattr(gemini, "_HELD_CHARACTERS", 10)
    assert texts(read(*TALK, *TALK, {"$set": {"messages": TALK}})) == [ASK, ANSWER]


def test_a_field_of_any_type_costs_at_most_its_record():
    for record in (HEADER, TALK[0], {"$set": 0}, {"messages": 0, "kind": 0, "lastUpdated": 0}):
        for key in record:
            for odd in (7, True, None, "odd", [7], [[]], {"text": 7}):
                session = read(record | {"id": "x", key: odd}, said("y", "gemini", ANSWER))
                assert (session.id, texts(session)[-1]) == ("s1", ANSWER)


def test_an_older_document_is_read():
    document = HEADER | {"messages": [TALK[0], {"type": 7}, said("m2", "gemini", "\ud83d")]}
    data = json.dumps(document, indent=2).replace("\n", "\r\n").encode("utf-8-sig")
    session = read_as("gemini", data, PATH[:-1])
    assert [(m.text, m.line) for m in session.messages] == [(ASK, 1), ("\ufffd", 3)]
    assert (session.id, session.bad_records) == ("s1", 1)


def test_an_older_document_with_sorted_keys_is_recognised(tmp_path):
    document = HEADER | {"messages": [*TALK, said("m3", "user", "word " * 30_000)]}
    put(tmp_path, "session-1.json", json.dumps(document, sort_keys=True).encode())
    assert [session.id for _, session in read_all(paths=(tmp_path,))] == ["s1"]


@pytest.mark.parametrize("path", [PATH, PATH[:-1]])
@pytest.mark.parametrize("data", [b"<html>\n", b'{"level":"info"}\n'])
def test_a_file_of_another_format_fails_by_name(path, data):
    with pytest.raises(SourceError, match="format"):
        read_as("gemini", data, path)


def test_a_resumed_document_and_its_log_are_one_conversation(tmp_path):
    put(tmp_path, PATH[:-1], json.dumps(HEADER | {"messages": TALK}).encode())
    put(tmp_path, PATH, jsonl(HEADER, *TALK, said("m3", "user", "Newest.")))
    assert cli("--home", tmp_path, "--write", "--output-dir", "out").returncode == 0
    [candidate] = rows(Path("out/candidates.jsonl"))
    assert candidate["text"].endswith("Newest.")


@needs_shared
def test_the_samples_agree_with_a_plain_count():
    found = read_all(home=(SHARED / "samples/home",), only=("gemini",))
    assert len(found) > 30
    for item, session in found:
        path = Path(item.path)
        records = (
            rows(path) if path.suffix == ".jsonl" else json.loads(path.read_bytes())["messages"]
        )
        expected = {
            record["id"]: record["type"].replace("gemini", "assistant")
            for record in records
            if record.get("type") in ("user", "gemini") and record["content"]
            if not any(sign in str(record["content"]) for sign in ("functionResp", "I ran the f"))
        }
        assert [message.role for message in session.messages] == list(expected.values())
