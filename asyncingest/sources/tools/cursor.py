"""Cursor's agent transcripts, as JSONL or as text. They record no id, directory or time."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePath, PurePosixPath

import msgspec

from asyncingest.blocks import remove_blocks
from asyncingest.conversation import Message, Role
from asyncingest.errors import SourceError
from asyncingest.keys import slug_key
from asyncingest.sources import content, jsonl
from asyncingest.sources.adapter import Adapter, Item, Session
from asyncingest.sources.parts import Content, prose


class _Body(msgspec.Struct, gc=False):
    content: Content = None


class _Record(msgspec.Struct, gc=False):
    role: str = ""
    type: str = ""
    message: _Body | str | None = None


_decoder = msgspec.json.Decoder(_Record)

_FOLDER = "/agent-transcripts/"
_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant"}
_TURNS = {f"{name}:": role for name, role in _ROLES.items()}
_QUERY_START = re.compile(r"<user_query>\s*")
_ASIDES = ("[Thinking]", "[Tool call]", "[Tool result]")
_CONTEXT_TAGS = (
    *("user_info", "rules", "git_status", "project_layout", "timestamp", "additional_data"),
    *("attached_files", "open_and_recently_viewed_files", "image_files", "external_links"),
    *("cursor_commands", "agent_skills", "manually_attached_skills", "agent_transcripts"),
)


def read(item: Item) -> Session:
    path = "/" + item.path.replace("\\", "/")
    above, _, below = path.rpartition(_FOLDER)
    slug = above.rpartition("/")[2]
    session = Session(project=slug, id=content.stem(path))
    session.project_slug, session.project_key = slug, slug and slug_key(slug)
    if content.plain_name(path).endswith(".txt"):
        session.format = "text"
        turns = _text_turns(item, session)
    else:
        turns = _jsonl_turns(item, session)
    session.messages = _visible(turns, session, is_subagent=bool(above) and "subagents/" in below)
    return session


def _visible(turns: Iterator[Message], session: Session, *, is_subagent: bool) -> Iterator[Message]:
    for turn in turns:
        if turn.role == "assistant":
            # Cursor leaves this mark where it withholds the model's reasoning.
            turn.text = turn.text.strip().removesuffix("[REDACTED]").rstrip()
        elif turn.text:
            turn.text = "" if is_subagent else _query(turn.text)
            if not turn.text:
                session.dropped["agent_prompt" if is_subagent else "injected_context"] += 1
        if turn.text:
            yield turn


def _query(text: str) -> str:
    opening, end = _QUERY_START.search(text), text.rfind("</user_query>")
    if not opening or end < opening.end():
        return remove_blocks(text, _CONTEXT_TAGS).strip()
    while end > opening.end() and text[end - 1].isspace():  # Stripping would copy a huge paste.
        end -= 1
    return text[opening.end() : end]


def _jsonl_turns(item: Item, session: Session) -> Iterator[Message]:
    for line, record in jsonl.records(item, session, _decoder):
        if role := _ROLES.get(record.role):
            if isinstance(record.message, _Body):
                yield Message(role, prose(record.message.content), line)
            else:
                session.bad_records += 1
        elif record.role not in ("system", "tool") and record.type not in ("turn_ended", "error"):
            session.unknown_records += 1


def _text_turns(item: Item, session: Session) -> Iterator[Message]:
    role: Role | None = None
    kept: list[str] = []
    start, in_aside, in_query = 0, False, False
    for number, raw in enumerate(chain.from_iterable(jsonl.lines(item, session)), 1):
        line = raw.decode("utf-8-sig" if number == 1 else "utf-8", "replace").rstrip("\r\n")
        if line in ("<user_query>", "</user_query>"):
            in_query = role == "user" and line == "<user_query>"
        in_query = in_query and not line.endswith("</user_query>")
        if line in _TURNS and not in_query:
            if role:
                yield Message(role, "\n".join(kept), start)
            role, kept, start, in_aside = _TURNS[line], [], number, False
            session.records += 1
        elif role:
            goes_on = in_aside and not line[:1].strip()
            in_aside = goes_on or (role == "assistant" and line.startswith(_ASIDES))
            if not in_aside:
                kept.append(line)
        elif line.strip():
            session.bad_records = 1
    if role:
        yield Message(role, "\n".join(kept), start)
    elif session.bad_records:
        raise SourceError("wrong_format")


def _matches(path: str) -> bool:
    return _FOLDER in path and content.plain_name(path).endswith((".jsonl", ".txt"))


def _recognises(path: PurePosixPath, head: bytes) -> bool:
    if path.suffix == ".txt":
        is_plausible = _FOLDER in str(path) or b"<user_query>" in head
        return is_plausible and bool(re.match(rb"(\xef\xbb\xbf)?\s*user:\r?\n", head))
    return any(
        record.get("role") in ("user", "assistant")
        and "type" not in record
        and isinstance(record.get("message"), dict)
        for record in jsonl.first_records(head)
    )


def _better_copies(path: str) -> list[str]:
    if not path.endswith(".txt"):
        return []
    file = PurePath(path)
    folder = file.parent.parent if file.parent.name == file.stem else file.parent
    return [str(place / f"{file.stem}.jsonl") for place in (folder, folder / file.stem)]


ADAPTERS = (
    Adapter(
        name="cursor",
        tool="cursor",
        places=lambda home: [home.path / ".cursor" / "projects"],
        matches=_matches,
        recognises=_recognises,
        read=read,
        better_copies=_better_copies,
        edits_in_place=True,
    ),
)
