"""Write conversations under a home directory, as each tool does."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.talk import Turn

Sessions = Iterable[tuple[str, Iterable[Turn]]]

TIME = "2026-08-12T00:00:00.000Z"
MILLISECONDS = 1_786_492_800_000
CWD = "/srv/shop"


def encode(record: object) -> str:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))


def _save(path: Path, pieces: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(pieces)


def _line_format(pattern, header, record):
    def write(home: Path, sessions: Sessions) -> None:
        for name, turns in sessions:
            _save(home / pattern.format(name), lines(name, turns))

    def lines(name, turns):
        if header:
            yield encode(header(name)) + "\n"
        for number, (role, text) in enumerate(turns):
            yield encode(record(name, number, role, text)) + "\n"

    return write


def _blocks(text, kind="text"):
    return [{"type": kind, "text": text}]


def omp_record(_, number, role, text):
    message = {"role": "toolResult" if role == "tool" else role, "content": _blocks(text)}
    return {"type": "message", "id": f"{number:08x}", "timestamp": TIME, "message": message}


def _omp_header(name):
    return {"type": "session", "id": name, "timestamp": TIME, "cwd": CWD}


def _codex_header(name):
    return {"timestamp": TIME, "type": "session_meta", "payload": {"id": name, "cwd": CWD}}


def _codex(_, __, role, text):
    kind = "input_text" if role == "user" else "output_text"
    payload = {"type": "message", "role": role, "content": _blocks(text, kind)}
    if role == "tool":
        payload = {"type": "function_call_output", "output": text}
    return {"timestamp": TIME, "type": "response_item", "payload": payload}


def _claude(name, number, role, text):
    content = [{"type": "tool_result", "content": text}] if role == "tool" else _blocks(text)
    role = "user" if role == "tool" else role
    facts = {"parentUuid": None, "uuid": str(number), "sessionId": name, "cwd": CWD}
    return facts | {"type": role, "timestamp": TIME, "message": {"role": role, "content": content}}


def _qwen(name, number, role, text):
    facts = {"parentUuid": None, "uuid": str(number), "sessionId": name, "cwd": CWD}
    kind = "tool_result" if role == "tool" else role
    return facts | {"type": kind, "timestamp": TIME, "message": {"parts": [{"text": text}]}}


def _copilot_header(name):
    return {"type": "session.start", "data": {"sessionId": name, "context": {"cwd": CWD}}}


def _copilot(_, __, role, text):
    if role == "tool":
        return {"type": "tool.execution_complete", "data": {"result": {"content": text}}}
    return {"type": f"{role}.message", "timestamp": TIME, "data": {"content": text}}


def _cursor(_, __, role, text):
    if role == "tool":
        return {"role": "assistant", "message": {"content": [{"type": "tool_use", "input": text}]}}
    text = f"<user_query>\n{text}\n</user_query>" if role == "user" else text
    return {"role": role, "message": {"content": _blocks(text)}}


def _gemini_header(name):
    return {"sessionId": name, "projectHash": "0" * 64, "startTime": TIME}


def _gemini(_, number, role, text):
    body = {"content": "", "toolCalls": [{"result": text}]} if role == "tool" else {"content": text}
    kind = "user" if role == "user" else "gemini"
    return {"id": str(number), "timestamp": TIME, "type": kind} | body


def _aider(home: Path, sessions: Sessions) -> None:
    prefixes = {"user": "#### ", "tool": "> ", "assistant": ""}
    for number, (name, turns) in enumerate(sessions):
        blocks = (
            prefixes[r] + t.strip().replace("\n", "\n" + prefixes[r]) + "\n\n" for r, t in turns
        )
        start = f"# aider chat started at {datetime(2026, 8, 12) + timedelta(minutes=number)}\n\n"
        _save(home / name / ".aider.chat.history.md", (start, *blocks))


def _export(conversation):
    def write(home: Path, sessions: Sessions) -> None:
        items = ",".join(encode(conversation(name, list(turns))) for name, turns in sessions)
        _save(home / "conversations.json", ("[", items, "]"))

    return write


def _chatgpt(name, turns):
    def node(number, role, text):
        content = {"content_type": "text", "parts": [text]}
        message = {"author": {"role": role}, "create_time": 1e9 + number, "content": content}
        return {
            "id": str(number),
            "parent": str(number - 1) if number else None,
            "message": message,
        }

    mapping = {str(number): node(number, *turn) for number, turn in enumerate(turns)}
    return {"conversation_id": name, "current_node": str(len(turns) - 1), "mapping": mapping}


def _claude_ai(name, turns):
    def message(role, text):
        content = [{"type": "tool_result", "content": text}] if role == "tool" else _blocks(text)
        sender = "human" if role == "user" else "assistant"
        return {"sender": sender, "created_at": TIME, "content": content}

    return {"uuid": name, "created_at": TIME, "chat_messages": [message(*t) for t in turns]}


_OPENCODE_SCHEMA = """
CREATE TABLE session (id TEXT PRIMARY KEY, project_id, parent_id, directory, time_created, time_updated);
CREATE TABLE message (id TEXT PRIMARY KEY, session_id, time_created, time_updated, data);
CREATE TABLE part (id TEXT PRIMARY KEY, message_id, session_id, time_created, time_updated, data);
CREATE INDEX message_session ON message (session_id, time_created, id);
CREATE INDEX part_message ON part (message_id, id);
CREATE INDEX part_session ON part (session_id);
PRAGMA journal_mode=WAL;
"""  # noqa: E501


def _opencode(home: Path, sessions: Sessions) -> None:
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(_OPENCODE_SCHEMA)
        for name, turns in sessions:
            row = name, CWD, MILLISECONDS, MILLISECONDS
            database.execute("INSERT INTO session VALUES (?, 'p', NULL, ?, ?, ?)", row)
            for number, (role, text) in enumerate(turns):
                key, times = f"{name}-{number:06}", (MILLISECONDS + number,) * 2
                message = encode({"role": "user" if role == "user" else "assistant"})
                part = {"type": "tool", "state": {"output": text}}
                part = encode(part if role == "tool" else _blocks(text)[0])
                row = key, name, *times
                database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", (*row, message))
                database.execute("INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", (key, *row, part))


WRITERS = {
    "omp": _line_format(".omp/agent/sessions/-shop/{}.jsonl", _omp_header, omp_record),
    "pi": _line_format(".pi/agent/sessions/-shop/{}.jsonl", _omp_header, omp_record),
    "codex": _line_format(".codex/sessions/2026/08/12/rollout-{}.jsonl", _codex_header, _codex),
    "claude-code": _line_format(".claude/projects/-srv-shop/{}.jsonl", None, _claude),
    "qwen": _line_format(".qwen/projects/-srv-shop/chats/{}.jsonl", None, _qwen),
    "copilot": _line_format(".copilot/session-state/{}/events.jsonl", _copilot_header, _copilot),
    "cursor": _line_format(".cursor/projects/shop/agent-transcripts/{}.jsonl", None, _cursor),
    "gemini": _line_format(".gemini/tmp/shop/chats/session-{}.jsonl", _gemini_header, _gemini),
    "aider": _aider,
    "opencode": _opencode,
    "chatgpt": _export(_chatgpt),
    "claude-ai": _export(_claude_ai),
}
