"""Cut a conversation into episodes, and put it together again."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from asyncingest.conversation import Message, Role, utc
from asyncingest.knowledge.excerpts import break_before
from asyncingest.knowledge.records import Episode

MAX_EPISODE = 8000

_SMALL_EPISODE = 400  # Too little to stand alone: the next request joins it.
_SMALL_REQUEST = 25  # "Yes, do that" is no new subject...
_LARGE_EPISODE = 4000  # ...but past this the work that it starts needs the room.
_SMALL_PIECE = 1000

_PREFIXES: dict[Role, str] = {"user": "[user] ", "assistant": "[assistant] "}
_ROLES: dict[str, Role] = {role: role for role in _PREFIXES}
_TURN = re.compile(r"\n\[(user|assistant)\] ")
# Lines that are already indented gain a space too, or the indent could not be undone.
_LIKE_A_TURN = re.compile(r"\n(?= *+\[(?:user|assistant)\])")
_INDENTED = re.compile(r"\n (?= *+\[(?:user|assistant)\])")
_FOLLOW_UP = re.compile(
    r"(?i)(?:(?:it|that|this)(?:'s| is)? )?"
    r"(?:still|did(?: not|n.t) (?:work|help|fix)|works|worked|fixed it)\b"
    r"|(?:nope|same (?:error|issue|problem|thing)|no (?:luck|change))\b"
    r"|还是|仍然|依然|不行|没用|可以了|好了"
)


class _Draft:
    """The episode that is being filled."""

    __slots__ = ("continued", "first", "last", "number", "size", "turns")

    def __init__(self, number: int, first: Message, continued: bool) -> None:
        self.number = number
        self.first = self.last = first
        self.continued = continued
        self.turns: list[str] = []
        self.size = 0  # With the newline that the next turn would need.

    def add(self, message: Message, turn: str) -> None:
        self.turns.append(turn)
        self.size += len(turn) + 1
        self.last = message

    def ends_before(self, message: Message, length: int) -> bool:
        if self.size + (length if length <= MAX_EPISODE else _SMALL_PIECE) > MAX_EPISODE:
            return True
        if message.role != "user" or self.last.role == "user" or self.size < _SMALL_EPISODE:
            return False
        text = message.text
        # In bytes, as a Chinese character says about as much as three letters.
        short = len(text[: _SMALL_REQUEST + 1].encode(errors="replace")) <= _SMALL_REQUEST
        return self.size >= _LARGE_EPISODE or not (short or _FOLLOW_UP.match(text))

    def finish(self) -> Episode:
        first, last = self.first, self.last
        created, updated = utc(first.time), utc(last.time)
        text, lines = "\n".join(self.turns), (first.line, last.line)
        return Episode(
            self.number, text, lines, created or updated, updated or created, self.continued
        )


def cut(messages: Iterable[Message]) -> Iterator[Episode]:
    """Group gated *messages* into episodes that hold all of their text.

    No cut depends on a later message, so appending changes no episode but the last. A message
    that is itself `continued` opens an episode; after other messages it also skips a number,
    which keeps `messages_of` from taking the episode before for its start.
    """
    draft = None
    for message in messages:
        prefix, text = _PREFIXES[message.role], message.text
        turn = prefix + _indent(text)
        if draft is None:
            draft = _Draft(0, message, message.continued)
        elif message.continued or draft.ends_before(message, len(turn)):
            yield draft.finish()
            draft = _Draft(draft.number + 1 + message.continued, message, message.continued)
        if len(turn) > MAX_EPISODE:
            start = 0
            while (end := _piece_end(text, start, draft.size + len(prefix))) < len(text):
                draft.add(message, prefix + _indent(text[start:end]))
                yield draft.finish()
                draft, start = _Draft(draft.number + 1, message, True), end
            turn = prefix + _indent(text[start:])
        draft.add(message, turn)
    if draft:
        yield draft.finish()


def _indent(text: str) -> str:
    return _LIKE_A_TURN.sub("\n ", text) if "[" in text else text


def _piece_end(text: str, start: int, used: int) -> int:
    limit = start + MAX_EPISODE - used
    limit -= len(_LIKE_A_TURN.findall(text, start, limit))
    return len(text) if limit >= len(text) else break_before(text, start, limit)


def bound(episodes: Iterable[Episode], max_text: int) -> tuple[list[Episode], int, int]:
    """Leave out episodes from the middle until the rest hold at most *max_text* characters.

    The first and the last are always kept, and 0 keeps all.

    :return: the episodes kept, and how many episodes and characters were left out
    """
    if not max_text:
        return list(episodes), 0, 0
    head: list[Episode] = []
    tail: deque[Episode] = deque()
    size = omitted = characters = 0
    for episode in episodes:
        size += len(episode.text)
        if not head or (not tail and size <= max_text // 2):
            head.append(episode)
            continue
        tail.append(episode)
        while size > max_text and len(head) + len(tail) > 2:
            length = len((tail.popleft() if len(tail) > 1 else head.pop()).text)
            size, omitted, characters = size - length, omitted + 1, characters + length
    return [*head, *tail], omitted, characters


def messages_of(episodes: Sequence[Episode]) -> list[Message]:
    """Undo `cut`. Text without a role prefix is taken as the assistant's.

    An episode's last message gets its last line and time, and the others its first.
    """
    messages: list[Message] = []
    pieces: dict[int, list[str]] = {}  # By position in *messages*; joined once, in linear time.
    previous = None
    for episode in episodes:
        untitled, *parts = _TURN.split("\n" + episode.text)
        if untitled:
            parts[:0] = "assistant", untitled[1:]
        line, time = episode.lines[0], episode.created_at
        found = [
            Message(_ROLES[role], _INDENTED.sub("\n", text) if "[" in text else text, line, time)
            for role, text in zip(parts[::2], parts[1::2], strict=True)
        ]
        if len(found) > 1:
            found[-1].line, found[-1].time = episode.lines[1], episode.updated_at
        if episode.continued:
            if previous == episode.number - 1 and messages[-1].role == found[0].role:
                pieces.setdefault(len(messages) - 1, []).append(found.pop(0).text)
            else:
                found[0].continued = True
        messages += found
        previous = episode.number
    for position, rest in pieces.items():
        messages[position].text += "".join(rest)
    return messages
