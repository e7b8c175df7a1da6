"""A place is where a source was read, as a hash: the ledger stores no path."""

from asyncingest.keys import digest
from asyncingest.sources.adapter import Item, Origin

_LENGTH = 16
_IN_ARCHIVE = "!"


def origin_key(origin: Origin) -> str:
    """Return the place of *origin*, which also begins the place of everything in it."""
    return digest(origin.path)[:_LENGTH]


def place_in(container_key: str, item: Item) -> str:
    within = digest(item.path, item.part)[:_LENGTH]
    return f"{container_key}{_IN_ARCHIVE if item.archive else ':'}{within}"


def origin_of(place: str) -> str:
    return place[:_LENGTH]


def is_archived(place: str) -> bool:
    return _IN_ARCHIVE in place


def name_of(item: Item) -> str:
    """Name *item* for a person. The name is not for the ledger or the log."""
    path = f"{item.archive}{_IN_ARCHIVE}{item.path}" if item.archive else item.path
    return f"{path}#{item.part}" if item.part else path
