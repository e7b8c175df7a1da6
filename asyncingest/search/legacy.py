"""Rows that the original wrote have not passed our gate, so they pass it on the way out."""

from collections.abc import Callable

import msgspec

from asyncingest.ledger.records import Candidate
from asyncingest.settings import Rules


class Regate:
    """Callable that leaves our own rows as they are. It gives None if nothing may be shown."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._clean: Callable[[Candidate], Candidate | None] | None = None

    def __call__(self, row: Candidate) -> Candidate | None:
        if row.episode_key:  # Only our rows have one.
            return row
        self._clean = self._clean or _cleaner(self._rules)
        return self._clean(row)


def _cleaner(rules: Rules) -> Callable[[Candidate], Candidate | None]:
    from asyncingest.knowledge.describe import describe
    from asyncingest.knowledge.episodes import cut, messages_of
    from asyncingest.knowledge.records import Episode
    from asyncingest.privacy.gate import Gate, Tally

    gate = Gate(rules)

    def clean(row: Candidate) -> Candidate | None:
        messages = gate.admit(messages_of([Episode(0, row.text, row.lines)]), Tally())
        if not messages:
            return None
        text = "\n".join(episode.text for episode in cut(messages))
        fields = msgspec.structs.asdict(describe(text)[0])
        # Its clusters are named after a word of the ungated text.
        return msgspec.structs.replace(row, text=text, cluster_id="", **fields)

    return clean
