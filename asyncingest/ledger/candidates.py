"""Make a source's candidates from its episodes."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from zlib import crc32

import msgspec

from asyncingest.keys import digest
from asyncingest.knowledge.describe import fill
from asyncingest.knowledge.records import Episode, Traits
from asyncingest.ledger.entries import Card, Draft
from asyncingest.ledger.records import REDACTION_VERSION, Body, Source
from asyncingest.privacy.placeholders import PLACEHOLDERS

_AT_ONCE = 128  # Episodes whose scans are in memory together.
_TURN = re.compile(rb"\n(?=\[(?:user|assistant)\] )")
_PLACEHOLDER = re.compile("|".join(PLACEHOLDERS))
_encode = msgspec.json.Encoder().encode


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
