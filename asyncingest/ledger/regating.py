"""Pass stored candidates through the gate again."""

from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec

from asyncingest.knowledge.episodes import cut, messages_of
from asyncingest.knowledge.records import Episode
from asyncingest.ledger.entries import Draft
from asyncingest.ledger.records import FILTERED, Source
from asyncingest.privacy.gate import Gate, Tally


class _Stored(Episode, gc=False):
    number: int = msgspec.field(name="episode", default=0)
    text: str = ""
    lines: tuple[int, int] = (0, 0)


_decode = msgspec.json.Decoder(_Stored).decode


def episodes_in(rows: Iterable[bytes]) -> list[Episode]:
    return list(map(_decode, rows))


def gated(made: Draft, gate: Gate) -> Draft:
    """Return *made* as *gate* lets it through: as it is, unless its maker was at fault."""
    episodes = episodes_in(made.rows)
    kept = regate(made.source, episodes, gate)
    if kept is episodes:
        return made
    from asyncingest.ledger.candidates import draft  # Slow to import, and seldom needed.

    return draft(made.source, kept)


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
