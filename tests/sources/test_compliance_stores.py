"""The same promises, for the formats that are not a file of lines for each session."""

import json
import sqlite3
from contextlib import closing

import pytest

from asyncingest.errors import SourceError
from asyncingest.sources import registry
from tests.sources.formats import CWD, FORMATS, HIDDEN, put, read_all, text, texts
from tests.sources.test_archives import PACKERS
from tests.support import ANSWER, ASK, TIME, jsonl

BAD = 7  # In place of a text, it makes a record that cannot be read.
ROLES = ("user", "assistant") * 9


def encoded(value):
    return json.dumps(value).encode()


def opencode(root, said):
    path = root / ".local/share/opencode/opencode.db"
    put(path.parent, path.name, b"")
    times = "time_created INTEGER, time_updated INTEGER"
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"CREATE TABLE session (id TEXT PRIMARY KEY, project_id, directory, {times})")
        db.execute(f"CREATE TABLE message (id TEXT PRIMARY KEY, session_id, {times}, data)")
        db.execute(
            f"CREATE TABLE part (id TEXT PRIMARY KEY, message_id, session_id, {times}, data)"
        )
        db.execute("INSERT INTO session VALUES ('ses_1', 'p', ?, 1, 1)", (CWD,))
        for n, words in enumerate(said):
            role = json.dumps({"role": ROLES[n]})
            db.execute("INSERT INTO message VALUES (?, 'ses_1', ?, 1, ?)", (f"m{n}", n, role))
            for k, part in enumerate(text(words) + text(HIDDEN, "reasoning")):
                row = (f"p{n}{k}", f"m{n}", json.dumps(part))
                db.execute("INSERT INTO part VALUES (?, ?, 'ses_1', 1, 1, ?)", row)
    return path


def opencode_tree(root, said):
    tree = root / ".local/share/opencode/storage"
    session = put(tree, "session/p/ses_1.json", encoded({"id": "ses_1", "directory": CWD}))
    for n, words in enumerate(said):
        message = {"id": f"msg_{n}", "role": ROLES[n], "time": {"created": n + 1}}
        put(tree, f"message/ses_1/msg_{n}.json", encoded(message))
        for k, part in enumerate(text(words) + text(HIDDEN, "reasoning")):
            put(tree, f"part/msg_{n}/prt_{k}.json", encoded(part))
    return session


def opencode_history(root, said):
    prompts = [{"input": words, "parts": text(HIDDEN)} for words in said]
    return put(root, ".local/state/opencode/prompt-history.jsonl", jsonl(*prompts))


def copilot_json(root, said):
    entries = [{"type": ("user", "copilot")[n % 2], "text": words} for n, words in enumerate(said)]
    timeline = [*entries, {"type": "info", "text": HIDDEN}]
    data = encoded({"sessionId": "s1", "chatMessages": [], "timeline": timeline})
    return put(root, ".copilot/history-session-state/session_s1.json", data)


def aider(root, said):
    turns = [f"{('#### ', '')[n % 2]}{words}\n\n" for n, words in enumerate(said)]
    data = f"\n# aider chat started at 2026-09-01 10:00:00\n\n> {HIDDEN}  \n\n{''.join(turns)}"
    return put(root, "shop/.aider.chat.history.md", data.encode())


def chatgpt(root, said):
    mapping = {}
    for n, (role, words) in enumerate([("system", HIDDEN), *zip(ROLES, said, strict=False)]):
        content = {"content_type": "text", "parts": words if words == BAD else [words]}
        message = {"author": {"role": role}, "create_time": n + 1, "content": content}
        mapping[f"n{n}"] = {"parent": f"n{n - 1}" if n else None, "message": message}
    talk = {"id": "c1", "create_time": 1, "current_node": f"n{len(said)}", "mapping": mapping}
    return put(root, "conversations.json", encoded([talk]))


def claude_ai(root, said):
    messages = [
        {"sender": ("human", "assistant")[n % 2], "content": text(HIDDEN, "thinking") + text(words)}
        for n, words in enumerate(said)
    ]
    talk = {"uuid": "c1", "created_at": TIME, "chat_messages": messages}
    return put(root, "conversations.json", encoded([talk]))


WRITERS = {
    writer.__name__.replace("_", "-"): writer
    for writer in (
        opencode,
        opencode_tree,
        opencode_history,
        copilot_json,
        aider,
        chatgpt,
        claude_ai,
    )
}


@pytest.fixture(params=WRITERS)
def adapter(request):
    return request.param


@pytest.fixture
def read(adapter, tmp_path):
    def write_and_read(*said):
        WRITERS[adapter](tmp_path / "home", said)
        [(item, session)] = read_all(paths=(tmp_path / "home",))
        assert item.adapter == adapter
        return session

    return write_and_read


def test_no_adapter_is_left_out():
    # Codex's index has no messages, and Hindsight's promises are tested against a server.
    assert registry.adapters().keys() - {*FORMATS, *WRITERS} == {"codex-history", "hindsight"}


def test_only_visible_prose_is_read_and_once(read):
    session = read(ASK, ANSWER)
    assert [words.strip() for words in texts(session)] == [ASK, ANSWER]
    assert 0 < session.messages[0].line < session.messages[1].line
    assert (session.bad_records, session.unknown_records) == (0, 0)


def test_it_is_recognised_when_its_first_message_is_long(read):
    assert len(read("word " * 100_000, ANSWER).messages) == 2


def test_one_long_conversation_is_not_taken_for_a_line_of_a_transcript(tmp_path):
    path = chatgpt(tmp_path, ["word " * 100_000, ANSWER])
    path.write_bytes(path.read_bytes()[1:-1].replace(b'"system"', b'"user"'))
    assert [item.adapter for item, _ in read_all(paths=(path,))] == ["chatgpt"]


def test_an_append_keeps_identity_and_earlier_messages(read):
    before, after = read(ASK, ANSWER), read(ASK, ANSWER, "And then?")
    assert (after.project, after.id) == (before.project, before.id)
    assert (after.messages[:2], texts(after)[2:]) == (before.messages, ["And then?"])
    assert after.content_hash != before.content_hash


@pytest.mark.parametrize("adapter", sorted(WRITERS.keys() - {"aider"}))  # Any text is Markdown.
def test_a_bad_record_costs_only_itself(read):
    session = read(ASK, BAD, "And then?", ANSWER)
    assert (texts(session), session.bad_records) == ([ASK, "And then?", ANSWER], 1)


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_it_is_the_same_in_an_archive(read, adapter, tmp_path, name):
    unpacked, home = read(ASK, ANSWER), tmp_path / "home"
    files = {p.relative_to(home).as_posix(): p.read_bytes() for p in home.rglob("*") if p.is_file()}
    [(_, packed)] = read_all(paths=(put(tmp_path, name, PACKERS[name](files)),))
    assert (packed.project, packed.messages) == (unpacked.project, unpacked.messages)
    assert packed.content_hash == unpacked.content_hash
    assert packed.id == unpacked.id or adapter == "opencode-history"  # Its id is its path.


@pytest.mark.parametrize("adapter", ["opencode", "opencode-history", "copilot-json", "aider"])
def test_a_file_of_another_format_in_its_place_fails_by_name(adapter, tmp_path):
    WRITERS[adapter](tmp_path, [ASK]).write_bytes(b"<html>\n" * 100)
    with pytest.raises(SourceError) as failure:
        read_all(home=(tmp_path,))
    assert failure.value.code == "wrong_format"
