"""Rebuild a stored source that was edited, damaged, interrupted or written under other rules."""

import copy
from operator import attrgetter

import msgspec

from asyncingest.ledger.candidates import draft
from asyncingest.ledger.entries import Draft
from asyncingest.ledger.records import FORMAT_VERSION, REDACTION_VERSION, Source
from asyncingest.ledger.regating import episodes_in, regate
from asyncingest.privacy.gate import Gate


class _Id(msgspec.Struct):
    candidate_id: str


def recheck(stored: Source, rows: list[bytes], listed_reasons: list[str], gate: Gate) -> Draft:
    """Pass the text of *rows* through *gate*, and derive every other field from it afresh.

    A source that fails a condition for reuse loses its `rules_digest`, and so is read again.
    """
    source = copy.copy(stored)
    if not source.format_version:
        source.rejections = list(dict.fromkeys([*listed_reasons, *source.rejections]))
        source.error = source.error and "unreadable"  # The original's can quote a line.
    source.format_version = FORMAT_VERSION
    # A line that was doubled or moved must not double or reorder the conversation.
    episodes = sorted(episodes_in(dict.fromkeys(rows)), key=attrgetter("number"))
    kept = regate(source, episodes, gate)
    made = draft(source, kept)
    stored_ids = [msgspec.json.decode(row, type=_Id).candidate_id for row in rows]
    is_sound = (
        stored.source_key == stored.proper_key
        and stored.redaction_status.endswith(f":{REDACTION_VERSION}")
        and stored.candidate_count == len(rows)
        and bool(rows or listed_reasons)
        and (kept is not episodes or stored_ids == [card.candidate_id for card in made.cards])
    )
    if not is_sound:
        source.rules_digest = ""
    return made
