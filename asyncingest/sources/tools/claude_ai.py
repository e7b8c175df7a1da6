"""Claude.ai's data export. Abandoned branches are in the same list as the rest."""

from collections.abc import Iterator
from typing import Any

import msgspec

from asyncingest.conversation import Message, Role
from asyncingest.sources.adapter import Adapter, Item, Session
from asyncingest.sources.parts import Content, prose
from asyncingest.sources.tools import exports

_ROLES: dict[str, Role] = {"human": "user", "assistant": "assistant"}


class _Conversation(msgspec.Struct, gc=False):
    chat_messages: list[msgspec.Raw] | None
    created_at: Any = None
    updated_at: Any = None


class _Message(msgspec.Struct, gc=False):
    sender: str
    uuid: Any = None
    created_at: Any = None
    content: Content = None
    text: str | None = None
    """All of the blocks run together, reasoning included, so it is used only without them."""


_CONVERSATION, _MESSAGE = msgspec.json.Decoder(_Conversation), msgspec.json.Decoder(_Message)


def read(item: Item) -> Session:
    session, conversation = exports.start(item, _CONVERSATION, "claude-ai")
    session.created_at = exports.time(conversation.created_at)
    session.updated_at = exports.time(conversation.updated_at)
    session.messages = _messages(conversation, session)
    return session


def _messages(conversation: _Conversation, session: Session) -> Iterator[Message]:
    seen = set()
    for row, raw in enumerate(conversation.chat_messages or (), 1):
        message = exports.record(_MESSAGE, raw, session)
        if not message or (key := str(message.uuid or row)) in seen:
            continue
        seen.add(key)
        if not (role := _ROLES.get(message.sender)):
            session.unknown_records += 1
        elif text := prose(message.content or message.text):
            yield Message(role, text, row, exports.time(message.created_at))


ADAPTERS = (
    Adapter(
        name="claude-ai",
        tool="claude-ai",
        places=lambda home: (),
        matches=lambda path: False,
        recognises=lambda path, head: exports.has_keys(path, head, "chat_messages"),
        read=read,
        split=exports.split,
        edits_in_place=True,
    ),
)
