"""The ChatGPT and Claude.ai exports."""

import json
import shutil
from pathlib import Path

import pytest

from tests.sources.formats import HIDDEN, keys_and_texts, put, read_all, texts
from tests.support import ANSWER, ASK, SHARED, TIME, cli, needs_shared, rows


def node(role, *parts, kind="text", **facts):
    content = {"content_type": kind, "parts": parts}
    return {"message": {"author": {"role": role}, "content": content, **facts}}


def chatgpt(name, *turns):
    mapping = {"n0": {"parent": None, "message": None}}
    for index, turn in enumerate(turns or (ASK, ANSWER)):
        turn = node(("user", "assistant")[index % 2], turn) if isinstance(turn, str) else turn
        mapping[f"n{index + 1}"] = {"parent": f"n{index}", **turn}
    return {"create_time": 1.5e9, "update_time": 1.5e9 + len(turns), "mapping": mapping, "id": name}


def claude(name, *turns):
    messages = [
        {"uuid": f"m{index}", "sender": ("human", "assistant")[index % 2]}
        | ({"content": [{"type": "text", "text": turn}]} if isinstance(turn, str) else turn)
        for index, turn in enumerate(turns or (ASK, ANSWER))
    ]
    updated = f"2026-09-1{len(turns)}T00:00:00Z"
    return {"uuid": name, "created_at": TIME, "updated_at": updated, "chat_messages": messages}


@pytest.fixture(params=[chatgpt, claude])
def make(request):
    return request.param


def export(*conversations, name="export/conversations.json"):
    return put(Path.cwd(), name, json.dumps(conversations).encode())


def read(*conversations):
    return [session for _, session in read_all(paths=(export(*conversations),))]


def test_each_conversation_is_a_source_whatever_its_position(make):
    before = read_all(paths=(export(make("a"), make("b", "Other \ud83d")),))
    after = read_all(paths=(export(make("new"), make("a")),))
    assert [(s.id, texts(s)) for _, s in before] == [("a", [ASK, ANSWER]), ("b", ["Other \ufffd"])]
    assert before[0] == after[1]
    assert before[0][0].adapter == {chatgpt: "chatgpt", claude: "claude-ai"}[make]


def test_an_export_is_read_inside_its_zips(make):
    folder = export(make("a"), make("b")).parent
    put(folder, "users.json", b'[{"uuid": "u"}]')
    shutil.make_archive("outer/conversations-000", "zip", folder)
    archive = Path(shutil.make_archive("download", "zip", "outer"))
    assert keys_and_texts(paths=(archive,)) == keys_and_texts(paths=(folder,)) != []


def test_it_is_recognised_when_its_first_message_is_long(make):
    long = "word " * 30_000
    assert [texts(session) for session in read(make("a", long))] == [[long]]


def test_a_later_export_replaces_an_earlier_one(make):
    newer = export(make("a", ASK, ANSWER, "Newest."), name="new.json")
    for path in (newer, export(make("a", ASK, ANSWER))):
        assert cli("ingest", path, "--write", "--output-dir", "out").returncode == 0
    [candidate] = rows(Path("out/candidates.jsonl"))
    assert candidate["text"].endswith("Newest.")


def test_bad_conversations_and_a_cut_cost_only_themselves(make):
    path = export(make("a"), None, {"id": "x"}, make("b", ANSWER, ASK), make("c"))
    path.write_bytes(path.read_bytes()[:-40])
    result = cli("ingest", path)
    summary = json.loads(result.stdout)
    assert (result.returncode, summary["processed"], summary["failed"]) == (3, 2, 3)


def test_a_bad_message_costs_only_itself(make):
    [session] = read(make("a", ASK, {"message": 7, "content": 7}, ANSWER) | {"create_time": []})
    assert [(m.text, m.line) for m in session.messages] == [(ASK, 1), (ANSWER, 3)]
    assert session.bad_records == 1


def test_only_what_chatgpt_shows_is_read():
    spoken = {"content_type": "audio_transcription", "text": "Said."}
    marked = (
        '\ue203Use \ue200entity\ue202["software","Redis",0]\ue201.\ue204\ue200cite\ue202t0\ue201'
    )
    [session] = read(
        chatgpt(
            "a",
            node("system", HIDDEN),
            node("tool", HIDDEN),
            node("user", HIDDEN, metadata={"is_visually_hidden_from_conversation": True}),
            node("assistant", HIDDEN, recipient="python"),
            node("assistant", HIDDEN, channel="analysis"),
            node("assistant", HIDDEN, kind="thoughts"),
            node("user", {"asset_pointer": HIDDEN}, "Look.", spoken, kind="multimodal_text"),
            node("assistant", f"{marked}【7†source】", id="same"),
            node("assistant", HIDDEN, id="same"),
        )
    )
    assert texts(session) == ["Look.\nSaid.", "Use Redis."]
    assert (session.bad_records, session.unknown_records) == (0, 0)


@pytest.mark.parametrize("order", ["n0 n1 n2 n3 n4", "n4 n2 n0 n3 n1"])
def test_chatgpt_branches_stay_and_follow_their_prompts(order):
    said = ["Ask.", "Dead end.", "Retry.", "Thanks."]
    turns = [node("user", text, create_time=1e9 + at) for at, text in enumerate(said)]
    turns[2]["parent"] = "n1"
    conversation = chatgpt("a", *turns)
    conversation["mapping"] = {key: conversation["mapping"][key] for key in order.split()}
    assert texts(read(conversation)[0]) == said


def test_a_cycle_of_parents_ends():
    [session] = read(chatgpt("a", node("user", ASK) | {"parent": "n2"}, ANSWER))
    assert sorted(texts(session)) == sorted([ASK, ANSWER])


def test_only_what_claude_shows_is_read():
    thinking = {"type": "thinking", "thinking": HIDDEN, "text": HIDDEN}
    [session] = read(
        claude(
            "a",
            {"text": ASK, "content": [], "attachments": [{"extracted_content": HIDDEN}]},
            {"text": HIDDEN, "content": [thinking, {"type": "text", "text": ANSWER}]},
            {"text": HIDDEN, "content": [{"type": "injected_prompt_block", "text": HIDDEN}]},
            {"text": "Retried.", "parent_message_uuid": "m0"},
            {"text": ASK, "uuid": "m0"},
        )
    )
    assert [(m.role, m.text) for m in session.messages] == [
        ("user", ASK),
        ("assistant", ANSWER),
        ("assistant", "Retried."),
    ]


@needs_shared
def test_the_samples_agree_with_a_plain_count():
    folder = SHARED / "samples/home/Downloads/chatgpt-export"
    expected = {}
    for path in folder.iterdir():
        document = json.loads(path.read_bytes())
        expected[document["conversation_id"]] = [
            message["author"]["role"]
            for each in document["mapping"].values()
            if (message := each["message"])
            and message["author"]["role"] in ("user", "assistant")
            and message["recipient"] == "all"
            and any(message["content"].get("parts", ()))
        ]
    found = {s.id: [m.role for m in s.messages] for _, s in read_all(paths=(folder,))}
    assert found == expected != {}
