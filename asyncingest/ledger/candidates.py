"""Make a source's candidates from its episodes, and pass stored ones through the gate again."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from zlib import crc32

import msgspec

from asyncingest.keys import digest
from asyncingest.knowledge.describe import fill
from asyncingest.knowledge.episodes import cut, messages_of
from asyncingest.knowledge.records import Episode, Traits
from asyncingest.ledger.entries import Card, Draft
from asyncingest.ledger.records import FILTERED, REDACTION_VERSION, Body, Source
from asyncingest.privacy.gate import Gate, Tally
from asyncingest.privacy.placeholders import PLACEHOLDERS

_AT_ONCE = 128  # Episodes whose scans are in memory together.
_TURN = re.compile(rb"\n(?=\[(?:user|assistant)\] )")
_PLACEHOLDER = re.compile("|".join(PLACEHOLDERS))
_encode = msgspec.json.Encoder().encode


class _Stored(Episode, gc=False):
    number: int = msgspec.field(name="episode", default=0)
    text: str = ""
    lines: tuple[int, int] = (0, 0)


_decode = msgspec.json.Decoder(_Stored).decode


def episodes_in(rows: Iterable[bytes]) -> list[Episode]:
    return list(map(_decode, rows))


def draft(source: Source, episodes: Sequence[Episode]) -> Draft:
    """Describe gated *episodes*, and bring *source*'s count and redaction status in line."""
    return drafts([(source, episodes)])[0]


def drafts(sources: Sequence[tuple[Source, Sequence[Episode]]]) -> list[Draft]:
    """Do as `draft` for several sources, which takes less time than one by one."""
    blanks = (_blank(source, episode) for source, episodes in sources for episode in episodes)
    described = _described(blanks)
    return [_draft(source, islice(described, len(episodes))) for source, episodes in sources]


def _described(blanks: Iterator[Body]) -> Iterator[tuple[Body, Traits]]:
    while bodies := list(islice(blanks, _AT_ONCE)):
        yield from zip(bodies, fill(bodies, [body.text for body in bodies]), strict=True)


def _draft(source: Source, described: Iterable[tuple[Body, Traits]]) -> Draft:
    made = Draft(source, [], [])
    identity, redacted = "", False
    for body, traits in described:
        identity = identity or digest(*source.identity)
        body.candidate_id = digest(source.source_key, body.fingerprint)
        body.episode_key = digest(identity, body.fingerprint)
        if "<" in body.text:
            body.redactions = sorted(set(_PLACEHOLDER.findall(body.text)))
            redacted = redacted or bool(body.redactions)
        turns = array("I", map(crc32, _TURN.split(body.text.encode()))).tobytes()
        made.rows.append(_encode(body))
        made.cards.append(
            Card(body.candidate_id, body.episode_key, body.episode, body.created_at, turns, traits)
        )
    source.candidate_count = len(made.rows)
    source.redaction_status = f"{'redacted' if redacted else 'none'}:{REDACTION_VERSION}"
    return made


def _blank(source: Source, episode: Episode) -> Body:
    return Body(
        source.source_key,
        "",
        source.tool,
        source.project_key,
        source.session_hash,
        source.record_type,
        source.format,
        episode.text,
        "",
        episode.number,
        episode.lines,
        episode.continued,
        episode.created_at or source.created_at,
        episode.updated_at or source.created_at,
        [source.source_key],
    )


def gated(made: Draft, gate: Gate) -> Draft:
    """Return *made* as *gate* lets it through: as it is, unless its maker was at fault."""
    episodes = episodes_in(made.rows)
    kept = regate(made.source, episodes, gate)
    return made if kept is episodes else draft(made.source, kept)


def _passes(episodes: Sequence[Episode], gate: Gate) -> bool:
    """Tell whether *gate* leaves *episodes* as they are."""
    messages = messages_of(episodes)
    admitted = gate.admit(messages, Tally())
    return admitted == messages or (
        # The original kept space around a message, which is no reason to change its ids.
        [message.text.strip() for message in admitted] == [m.text.strip() for m in messages]
    )


def regate(source: Source, episodes: list[Episode], gate: Gate) -> list[Episode]:
    """Return *episodes* as *gate* lets them through, and record in *source* what it removed."""
    if _passes(episodes, gate):
        return episodes
    tally = Tally()
    kept: list[Episode] = []
    for chain in _chains(episodes):
        start = max(chain[0].number, kept[-1].number + 1 if kept else 0)
        if not _passes(chain, gate):
            span = chain[0].lines[0], chain[-1].lines[1]
            times = chain[0].created_at, chain[-1].updated_at
            again = cut(gate.admit(messages_of(chain), tally))
            chain = [Episode(0, new.text, span, *times, new.continued) for new in again]
        kept += (msgspec.structs.replace(e, number=n) for n, e in enumerate(chain, start))
    source.redactions = dict(sorted((Counter(source.redactions) + tally.redactions).items()))
    source.dropped = dict(sorted((Counter(source.dropped) + tally.dropped).items()))
    if (tally.dropped or not kept) and FILTERED not in source.rejections:
        source.rejections = [*source.rejections, FILTERED]
    return kept


def _chains(episodes: list[Episode]) -> list[list[Episode]]:
    """Group episodes that share a message, so that the gate sees that message whole."""
    chains: list[list[Episode]] = []
    for episode in episodes:
        if chains and episode.continued and episode.number == chains[-1][-1].number + 1:
            chains[-1].append(episode)
        else:
            chains.append([episode])
    return chains
