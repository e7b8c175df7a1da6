"""A writer for each line-based format, and a way to read what it wrote."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import anyio

from asyncingest.keys import digest
from asyncingest.settings import Settings
from asyncingest.sources import reading
from asyncingest.sources.adapter import Item
from asyncingest.sources.discovery import discover
from tests.support import ANSWER, ASK, TIME, jsonl

CWD = "/srv/shop"
HIDDEN = "hidden-text"


@dataclass(frozen=True)
class Format:
    adapter: str
    path: str
    header: list
    turn: Callable
    """Makes the record for a role and a text."""
    hidden: list
    """Records that hold `HIDDEN` but no visible prose."""
    project: str = CWD

    def talk(self, *texts):
        roles = ("user", "assistant")
        return jsonl(*(self.turn(roles[i % 2], text) for i, text in enumerate(texts)))

    def file(self, *texts):
        return jsonl(*self.header) + self.talk(*texts or (ASK, ANSWER))


def text(words, kind="text"):
    return [{"type": kind, "text": words}]


def omp(role, words, **extra):
    message = {"role": role, "content": text(words), **extra}
    return {"type": "message", "timestamp": TIME, "message": message}


def codex(role, *words, **extra):
    kind = "output_text" if role == "assistant" else "input_text"
    parts = [{"type": kind, "text": each} for each in words]
    payload = {"type": "message", "role": role, "content": parts, **extra}
    return {"timestamp": TIME, "type": "response_item", "payload": payload}


def codex_meta(**facts):
    payload = {"id": "s1", "timestamp": TIME, "cwd": CWD, **facts}
    return {"timestamp": TIME, "type": "session_meta", "payload": payload}


def claude(role, words, **extra):
    facts = {"parentUuid": None, "sessionId": "s1", "cwd": CWD, "timestamp": TIME}
    return {**facts, "message": {"role": role, "content": text(words)}, "type": role, **extra}


def qwen(role, words, **extra):
    facts = {"uuid": "u", "parentUuid": None, "sessionId": "s1", "cwd": CWD, "timestamp": TIME}
    return {**facts, "type": role, "message": {"parts": [{"text": words}]}, **extra}


def copilot(role, words, **extra):
    return {"type": f"{role}.message", "timestamp": TIME, "data": {"content": words, **extra}}


def cursor(role, words):
    wrapped = f"<user_query>\n{words}\n</user_query>" if role == "user" else words
    return {"role": role, "message": {"content": text(wrapped)}}


def gemini(role, words):
    kind = "gemini" if role == "assistant" else role
    return {"id": digest(role, words), "timestamp": TIME, "type": kind, "content": words}


_SESSION = {"type": "session", "id": "s1", "timestamp": TIME, "cwd": CWD}
_OMP_HIDDEN = [
    omp("toolResult", HIDDEN),
    omp("developer", HIDDEN),
    omp("assistant", "", content=text(HIDDEN, "thinking")),
    omp("user", HIDDEN, attribution="agent"),
    omp("user", HIDDEN, synthetic=True),
    omp("user", f'<file name="a.py">\n{HIDDEN}\n</file>'),
    {"type": "compaction", "summary": HIDDEN},
]

FORMATS = {
    each.adapter: each
    for each in (
        Format("omp", ".omp/agent/sessions/-shop/s1.jsonl", [_SESSION], omp, _OMP_HIDDEN),
        Format(
            "pi",
            ".pi/agent/sessions/--srv-shop--/s1.jsonl",
            [_SESSION, {"type": "model_change", "provider": "p", "modelId": "m"}],
            omp,
            _OMP_HIDDEN,
        ),
        Format(
            "codex",
            ".codex/sessions/2026/09/01/rollout-2026-09-01T10-00-00-s1.jsonl",
            [codex_meta()],
            codex,
            [
                codex("developer", HIDDEN),
                codex("user", f"<environment_context>{HIDDEN}</environment_context>"),
                codex("user", f"<skill>\n{HIDDEN}\n</skill>"),
                codex("user", f"<external_host>{HIDDEN}</external_host>"),
                codex("assistant", HIDDEN, type="reasoning"),
                {"type": "event_msg", "payload": {"type": "user_message", "message": HIDDEN}},
                {"type": "compacted", "payload": {"message": HIDDEN}},
            ],
        ),
        Format(
            "claude-code",
            ".claude/projects/-srv-shop/s1.jsonl",
            [{"type": "file-history-snapshot", "snapshot": {}}],
            claude,
            [
                claude("user", "", message={"content": [{"type": "tool_result", "text": HIDDEN}]}),
                claude("user", HIDDEN, isMeta=True),
                claude("user", HIDDEN, isCompactSummary=True),
                claude("user", HIDDEN, isSidechain=True),
                claude("user", HIDDEN, promptSource="system"),
                claude("user", HIDDEN, origin={"kind": "task-notification"}),
                claude("user", f"<tick>{HIDDEN}</tick>"),
                claude("assistant", HIDDEN, isApiErrorMessage=True),
                {"type": "queue-operation", "content": HIDDEN},
            ],
        ),
        Format(
            "qwen",
            ".qwen/projects/-srv-shop/chats/s1.jsonl",
            [],
            qwen,
            [
                qwen("tool_result", HIDDEN),
                qwen("assistant", "", message={"parts": [{"text": HIDDEN, "thought": True}]}),
                qwen("user", HIDDEN, subtype="cron"),
                qwen("user", HIDDEN, provenance="mod_prompt"),
                qwen("user", HIDDEN, isSidechain=True),
            ],
        ),
        Format(
            "copilot",
            ".copilot/session-state/s1/events.jsonl",
            [{"type": "session.start", "data": {"sessionId": "s1", "context": {"cwd": CWD}}}],
            copilot,
            [
                copilot("system", HIDDEN),
                copilot("assistant", "", reasoningText=HIDDEN),
                copilot("user", HIDDEN, source="skill-pdf"),
                copilot("user", HIDDEN, isAutopilotContinuation=True),
                copilot("user", HIDDEN) | {"agentId": "a1"},
                copilot("assistant", HIDDEN) | {"checkpoint": True},
            ],
        ),
        Format(
            "cursor",
            ".cursor/projects/srv-shop/agent-transcripts/s1/s1.jsonl",
            [],
            cursor,
            [
                {"role": "assistant", "message": {"content": text(HIDDEN, "thinking")}},
                {"role": "user", "message": {"content": f"<rules>\n{HIDDEN}\n</rules>"}},
                cursor("assistant", "[REDACTED]"),
            ],
            "srv-shop",
        ),
        Format(
            "gemini",
            ".gemini/tmp/shop/chats/session-s1.jsonl",
            [{"sessionId": "s1", "projectHash": digest(CWD), "startTime": TIME}],
            gemini,
            [
                gemini("info", HIDDEN),
                gemini("assistant", "") | {"content": [{"text": HIDDEN, "thought": True}]},
                gemini("user", f"<session_context>\n{HIDDEN}\n</session_context>"),
            ],
            "",
        ),
    )
}


def put(root: Path, name: str, data: bytes) -> Path:
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def finished(item):
    """Read *item* to its end."""
    session = reading.read(item)
    session.messages = list(session.messages)
    return session


def read_as(adapter, data, path=None):
    data = data if isinstance(data, bytes) else jsonl(*data)
    return finished(Item(adapter, path or FORMATS[adapter].path, data=data))


def texts(session):
    return [message.text for message in session.messages]


def read_all(**options):
    """Discover and read as the engine does. Return each item with its session, if it has one."""
    settings = Settings(**options)

    def outcome(item):
        return item, finished(item) if item.adapter and not item.error else None

    async def run():
        results = []
        for origin in discover(settings).origins:
            if origin.is_container:
                results += [outcome(item) async for item in reading.split(origin, settings)]
            else:
                results.append(outcome(Item(origin.adapter, origin.path)))
        return results

    return anyio.run(run)


def keys_and_texts(**options):
    return sorted(
        (item.adapter, session.project, session.id, session.content_hash, texts(session))
        for item, session in read_all(**options)
        if session
    )
