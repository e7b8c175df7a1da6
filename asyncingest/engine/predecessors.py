"""Tell which rows without a place, the original's and those that damage left, are a source's."""

from collections.abc import Sequence

from msgspec.structs import replace

from asyncingest.engine.places import is_archived
from asyncingest.engine.versions import Version
from asyncingest.keys import hash_identifier
from asyncingest.ledger.entries import Draft
from asyncingest.ledger.forgotten import Identity
from asyncingest.ledger.records import Source
from asyncingest.ledger.store import Store


def predecessors(store: Store, new: Draft, former: Sequence[Identity], place: str) -> list[Source]:
    """Return the rows that *new*, which was read at *place*, makes stale."""
    source = new.source
    sessions = [replace(source, session_hash=session).session for _, _, session in former]
    rows = {
        row.source_key: row
        for name in (source.session, source.content_hash, source.beginning, *sessions)
        for row in store.find(name)
        if not row.places and row.source_key != source.source_key
    }
    return [row for row in rows.values() if _is_stale(store, row, new, former, place)]


def _is_stale(
    store: Store, row: Source, new: Draft, former: Sequence[Identity], place: str
) -> bool:
    source = new.source
    if (row.tool, row.content_hash) == (source.tool, source.content_hash):
        return True
    if is_archived(place):
        return False  # A backup may be older than the row, whose times cannot tell.
    theirs, ours = Version(row, store.cards(row)).turns, set(Version(source, new.cards).turns)
    shared, began_alike = sum(turn in ours for turn in theirs), row.created_at == source.created_at
    if row.identity == source.identity:
        # Two files could share an identity, and the row may be that of one that is gone.
        return bool(shared) or not theirs or began_alike
    # The original took a file without an id for a new session each time that it had grown.
    is_nameless = row.session_hash == hash_identifier(row.content_hash)
    if row.identity in former or (is_nameless and row.beginning == source.beginning):
        # The original redacted and trimmed in its own way, so no turn need match. A fork shares
        # its parent's first turns, but neither its start time nor its last turn.
        is_same_start = began_alike and (bool(source.created_at) or 2 * shared > len(theirs))
        return not theirs or theirs[-1] in ours or is_same_start
    return False
