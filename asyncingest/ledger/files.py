"""The ledger folder's files, and how to write one privately and durably."""

import os
from pathlib import Path

MANIFEST = "manifest.jsonl"
CANDIDATES = "candidates.jsonl"
REJECTED = "rejected.jsonl"
ARTICLE_MAP = "source-article-map.jsonl"
RUN_SUMMARY = "run-summary.md"

PARTIAL_MANIFEST = "manifest.partial.jsonl"
PARTIAL_CANDIDATES = "candidates.partial.jsonl"
PARTIAL_REJECTED = "rejected.partial.jsonl"
# The manifest's rows commit the others, so it is written last and deleted first.
PARTIALS = (PARTIAL_MANIFEST, PARTIAL_CANDIDATES, PARTIAL_REJECTED)

HEADER = "ledger.json"
FORGOTTEN = "forgotten.jsonl"
DAMAGED = "damaged.jsonl"
LOCK = "writer.lock"
CACHE = "cache.sqlite"
SEARCH_INDEX = "search.sqlite"

ALL = (
    *(MANIFEST, CANDIDATES, REJECTED, ARTICLE_MAP, RUN_SUMMARY, *PARTIALS),
    *(HEADER, FORGOTTEN, DAMAGED, LOCK, CACHE, SEARCH_INDEX),
)

CHECKPOINT_NOTE = Path(".agent/checkpoints/current-task.md")


def private(name: str | os.PathLike[str], flags: int) -> int:
    """An opener that creates files for their owner alone."""
    return os.open(name, flags, 0o600)


def make_private_folder(folder: Path) -> None:
    """Create *folder* and its missing parents. The mode of an existing one is left alone."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)


def temporary(path: Path) -> Path:
    return path.with_name(path.name + ".tmp")


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    with open(temporary(path), "wb", opener=private) as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    os.replace(temporary(path), path)
    if durable:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make the names in *folder* survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def delete_database(path: Path) -> None:
    for suffix in ("", "-journal", "-wal", "-shm"):
        path.with_name(path.name + suffix).unlink(missing_ok=True)
