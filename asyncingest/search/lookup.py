"""Find episodes by a prefix of one of their keys."""

import re
from collections import defaultdict
from collections.abc import Sequence

import msgspec

from asyncingest.errors import IngestError, UsageError
from asyncingest.ledger.reader import Ledger
from asyncingest.ledger.records import Candidate
from asyncingest.search.legacy import Regate
from asyncingest.settings import Settings


class _Keys(msgspec.Struct, frozen=True):
    source_key: str
    candidate_id: str
    episode_key: str = ""


def show(settings: Settings, id: str, *, session: bool = False) -> list[Candidate]:
    """Return the episode, or the episodes of the source, that *id* names.

    :param id: a unique prefix of a `candidate_id`, `episode_key` or `source_key`
    :param session: return an episode's whole session
    :raises IngestError: if *id* names nothing, or several things
    """
    with Ledger.open(settings.ledger_dir) as ledger:
        [found] = find(ledger, [id], session=session)
    return [row for row in map(Regate(settings.privacy), found) if row]


def find(ledger: Ledger, ids: Sequence[str], *, session: bool = False) -> list[list[Candidate]]:
    """Do as `show` for each of *ids*, but return the rows as they are stored."""
    prefixes = [id.strip().lower() for id in ids]
    if not all(re.fullmatch("[0-9a-f]{1,64}", prefix) for prefix in prefixes):
        raise UsageError("An id is up to 64 hexadecimal digits. `search` and `list` show them.")
    decode = msgspec.json.Decoder(_Keys).decode
    spans = ledger.replay(ledger.final_spans([prefix.encode() for prefix in prefixes]))[1]
    rows = [(decode(ledger.read(span)), span) for own in spans.values() for span in own]
    found = []
    for prefix in prefixes:
        named = defaultdict(list)
        for keys, span in rows:
            if keys.source_key.startswith(prefix):
                named[keys.source_key].append(span)
            elif keys.candidate_id.startswith(prefix) or keys.episode_key.startswith(prefix):
                # One episode can be in two versions of a session, or twice in one.
                key = keys.episode_key if keys.episode_key.startswith(prefix) else keys.candidate_id
                named.setdefault(key, [span])
        _require_one(prefix, list(named))
        lines = map(ledger.read, named.popitem()[1])
        candidates = [msgspec.json.decode(line, type=Candidate) for line in lines]
        if session:
            candidates = list(ledger.candidates([candidates[0].source_key]))
        found.append(sorted(candidates, key=lambda candidate: candidate.episode))
    return found


def _require_one(prefix: str, keys: list[str]) -> None:
    if not keys:
        raise IngestError(
            f"No episode has an id that starts with {prefix}. A candidate_id or source_key "
            "changes when its session grows: find it again with `search` or `list`."
        )
    if len(keys) > 1:
        some = ", ".join(key[: len(prefix) + 8] for key in sorted(keys)[:5])
        raise UsageError(
            f"{prefix} is ambiguous: it starts {len(keys)} ids, such as {some}. Give more digits."
        )
