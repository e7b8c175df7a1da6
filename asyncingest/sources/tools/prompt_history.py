"""OpenCode's prompt history: the last prompts typed, without times or replies."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import msgspec

from asyncingest.conversation import Message
from asyncingest.sources import content, jsonl
from asyncingest.sources.adapter import Adapter, Home, Item, Session

_NAME = "prompt-history.jsonl"


class _Prompt(msgspec.Struct, gc=False):
    input: str | None = None
    """The text, before 2.x."""
    text: str | None = None
    mode: str | None = None
    prompt: "_Prompt | str | None" = None


def read(item: Item) -> Session:
    session = Session(project="opencode", id=item.path, record_type="prompt-history")
    session.messages = _messages(item, session)
    return session


def _messages(item: Item, session: Session) -> Iterator[Message]:
    for line, record in jsonl.records(item, session, msgspec.json.Decoder(_Prompt)):
        prompt = _Prompt(record.prompt) if isinstance(record.prompt, str) else record.prompt
        prompt = prompt or record
        if prompt.input is None and prompt.text is None:
            session.unknown_records += 1
        elif "shell" in (record.mode, prompt.mode):
            session.dropped["command"] += 1
        elif text := prompt.input or prompt.text:
            yield Message("user", text, line)


def _places(home: Home) -> list[Path]:
    state = home.folder(".local/state", "XDG_STATE_HOME")
    return [home.settings.prompt_history or state / "opencode" / _NAME]


def _recognises(path: PurePosixPath, head: bytes) -> bool:
    is_named = content.plain_name(path.name) == _NAME
    return any(
        record.keys() - {"mode"} in ({"input", "parts"}, {"text", "pasted"})
        or (is_named and not record.keys().isdisjoint(("input", "text", "prompt")))
        for record in jsonl.first_records(head)
    )


ADAPTERS = (
    Adapter(
        name="opencode-history",
        tool="opencode",
        places=_places,
        matches=lambda path: path.endswith(f"/{_NAME}"),
        recognises=_recognises,
        read=read,
    ),
)
