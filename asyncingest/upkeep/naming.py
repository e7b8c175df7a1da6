"""Find the source that a key from a log, a search or the manifest stands for."""

from asyncingest.errors import UsageError
from asyncingest.ledger.reader import Ledger
from asyncingest.ledger.records import Candidate, Source
from asyncingest.search.lookup import find

# From this length on, a prefix of a source's key will not by chance begin an episode's too.
_DISTINCT = 8


def resolve(ledger: Ledger, keys: list[str]) -> list[tuple[Source, Candidate | None]]:
    """Return the source that each key's prefix names, and the episode if it names one.

    :raises IngestError: if a key names nothing, or several things
    """
    sources = {source.source_key: source for source in ledger.sources()}
    named: dict[str, tuple[Source, Candidate | None]] = {}
    for key in (key for key in keys if len(key) >= _DISTINCT):
        prefix = key.lower()
        fitting = [
            s for k, s in sources.items() if k.startswith(prefix) or s.session_hash == prefix
        ]
        if len(fitting) > 1:
            raise UsageError(f"{key} names {len(fitting)} sources. Give a whole source_key.")
        if fitting:
            named[key] = fitting[0], None
    rest = [key for key in keys if key not in named]
    for key, (episode, *_) in zip(rest, find(ledger, rest) if rest else (), strict=True):
        is_whole = episode.source_key.startswith(key.lower())
        named[key] = sources[episode.source_key], None if is_whole else episode
    return [named[key] for key in keys]
