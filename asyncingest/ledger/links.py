"""The fields that depend on other sources or on the wiki."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import msgspec

from asyncingest.knowledge.compare import compare
from asyncingest.ledger.cache import Totals
from asyncingest.ledger.entries import Card
from asyncingest.ledger.records import Source

Matcher = Callable[[str, Sequence[str]], list[str]]
"""Gives the pages that cover an episode, from its key and its terms."""

_encode = msgspec.json.Encoder().encode


def link(held: list[tuple[Source, list[Card]]], matches: Matcher) -> tuple[Iterator[bytes], Totals]:
    """Return the JSON that ends each candidate's line, and set each source's `article_slugs`."""
    cards = [card for _, own in held for card in own]
    # An episode with no time counts as the newest. A fork starts later than its parent.
    ages = [(card.created_at or "~", source.created_at) for source, own in held for card in own]
    order = sorted(range(len(cards)), key=ages.__getitem__)
    oldest_first = [cards[position] for position in order]
    found = compare([card.traits for card in oldest_first])
    ids = [*(card.candidate_id for card in oldest_first), ""]  # So that -1 gives none.
    sizes = Counter(found.cluster)

    pages = [[matches(c.episode_key, c.traits.terms.split()) for c in own] for _, own in held]
    for (source, _), listed in zip(held, pages, strict=True):
        source.article_slugs = sorted(set(chain.from_iterable(listed)))

    def ending(rank: int, pages: list[str]) -> bytes:
        same, cluster = found.duplicate_of[rank], found.cluster[rank]
        fields = {
            "decision": "jotting" if same < 0 else "duplicate",
            "duplicate_of": ids[same],
            "near_duplicate_of": ids[found.near_duplicate_of[rank]],
            "cluster_id": "cluster-" + oldest_first[cluster].episode_key[:12],
            "cluster_size": sizes[cluster],
            "note_matches": pages,
            "existing_kb_status": "matched:" + ",".join(pages) if pages else "not_matched",
        }
        return b",%s\n" % _encode(fields)[1:]

    # Made on demand, which is while the lines before are being written.
    ranks = sorted(range(len(order)), key=order.__getitem__)
    return map(ending, ranks, chain.from_iterable(pages)), Totals(
        duplicates=len(cards) - found.duplicate_of.count(-1),
        duplicate_code_blocks=found.duplicate_code_blocks,
        duplicate_error_logs=found.duplicate_error_logs,
        semantic_duplicates=len(cards) - found.near_duplicate_of.count(-1),
        clusters=len(sizes),
    )
