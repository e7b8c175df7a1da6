"""ChatGPT's data export. Each conversation is a tree, with a branch for each edit or retry."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import msgspec

from asyncingest.conversation import Message, utc
from asyncingest.sources.adapter import Adapter, Item, Session
from asyncingest.sources.tools import exports

_PROSE = {"text", "multimodal_text"}
_OTHER_ROLES = {"system", "tool"}
# The page shows these as links and pictures. An entity is shown as its name, the second value.
_MARKUP = (
    '\ue200(?:entity\ue202\\["[^"\ue200]*", ?"([^"\ue200]*)")?[^\ue200\ue201]*+\ue201'
    "|[\ue203\ue204\ue206]|【[\\d:]+†[^【】]*+】"
)


class _Conversation(msgspec.Struct, gc=False):
    mapping: dict[str, msgspec.Raw]
    create_time: Any = None
    update_time: Any = None


class _Author(msgspec.Struct, gc=False):
    role: str


class _Content(msgspec.Struct, gc=False):
    content_type: str = "text"
    parts: list[str | dict[str, Any] | None] | None = None


class _Metadata(msgspec.Struct, gc=False):
    is_visually_hidden_from_conversation: Any = None


class _Message(msgspec.Struct, gc=False):
    author: _Author
    id: Any = None
    create_time: Any = None
    recipient: str | None = None
    channel: str | None = None
    content: _Content | None = None
    metadata: _Metadata | None = None


class _Node(msgspec.Struct, gc=False):
    parent: str | None = None
    message: _Message | None = None


_CONVERSATION, _NODE = msgspec.json.Decoder(_Conversation), msgspec.json.Decoder(_Node)
_BAD_NODE = _Node(message=_Message(_Author("system")))  # Says nothing, but keeps its row.


def read(item: Item) -> Session:
    session, conversation = exports.start(item, _CONVERSATION, "chatgpt")
    session.created_at = exports.time(conversation.create_time)
    session.updated_at = exports.time(conversation.update_time)
    session.messages = _messages(conversation, session)
    return session


def _messages(conversation: _Conversation, session: Session) -> Iterator[Message]:
    rows = conversation.mapping.items()
    nodes = {key: exports.record(_NODE, raw, session) or _BAD_NODE for key, raw in rows}
    seen = set()
    for row, (key, message) in enumerate(_in_order(nodes), 1):
        if (message_id := str(message.id or key)) in seen:
            continue
        seen.add(message_id)
        role = message.author.role
        if role not in ("user", "assistant"):
            session.unknown_records += role not in _OTHER_ROLES
        elif message.metadata and message.metadata.is_visually_hidden_from_conversation:
            session.dropped["injected_context"] += 1
        elif text := _prose(message):
            time = exports.time(message.create_time)
            if role == "user":
                yield Message("user", text, row, time)
            elif text := text if text.isascii() else re.sub(_MARKUP, r"\1", text):
                yield Message("assistant", text, row, time)


def _in_order(nodes: dict[str, _Node]) -> Iterator[tuple[str, _Message]]:
    """Keep the file's order, unless it puts replies first, as an export sorted by id does."""
    waiting = dict(nodes)
    times = {key: node.message.create_time for key, node in waiting.items() if node.message}
    places = {key: place for place, key in enumerate(times)}
    keys = list(times)
    if any(places.get(waiting[key].parent or "", -1) > places[key] for key in keys):
        keys.sort(key=lambda key: utc(exports.time(times[key])) or "~")
    for key in keys:
        lineage = []
        while node := waiting.pop(key, None):
            lineage.append((key, node.message))
            key = node.parent or ""
        yield from ((key, message) for key, message in reversed(lineage) if message)


def _prose(message: _Message) -> str:
    content = message.content
    is_shown = message.recipient in (None, "all") and message.channel != "analysis"
    if not is_shown or not content or content.content_type not in _PROSE:
        return ""
    texts = (_spoken(part) if isinstance(part, dict) else part for part in content.parts or ())
    return "\n".join([text for text in texts if text and isinstance(text, str)])


def _spoken(part: dict[str, Any]) -> Any:
    return part.get("content_type") == "audio_transcription" and part.get("text")


def _recognises(path: PurePosixPath, head: bytes) -> bool:
    return any(
        exports.has_keys(path, head, "mapping", "message", key) for key in ("create_time", "author")
    )


ADAPTERS = (
    Adapter(
        name="chatgpt",
        tool="chatgpt",
        places=lambda home: (),
        matches=lambda path: False,
        recognises=_recognises,
        read=read,
        split=exports.split,
        edits_in_place=True,
    ),
)
