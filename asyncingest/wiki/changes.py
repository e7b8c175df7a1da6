"""Change a wiki's files: one writer at a time, and each file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from asyncingest.conversation import now
from asyncingest.errors import IngestError
from asyncingest.ledger.files import make_private_folder, sync_folder
from asyncingest.wiki.layout import Wiki

_LOCK = Path(".agent/wiki.lock")
_LOCK_WAIT = 60
# A checkout that converts line endings would break every checksum.
_ATTRIBUTES = "* -text\n"


@contextmanager
def locked(wiki: Wiki) -> Iterator[None]:
    make_private_folder(wiki.root / _LOCK.parent)
    try:
        with FileLock(wiki.root / _LOCK, timeout=_LOCK_WAIT, mode=0o600):
            yield
    except Timeout:
        raise IngestError("Another command is changing the wiki. Run again later.") from None


def start(wiki: Wiki) -> list[Path]:
    """Create those of a wiki's files that are missing, and return them."""
    files = {
        wiki.index: _page("Index", "Every raw snapshot and every current note is listed here."),
        wiki.log: _page("Log", f"## [{now()[:10]}] init | Started the wiki"),
        wiki.manifest: "",
    }
    if not wiki.manifest.exists():
        files = {wiki.raw / ".gitattributes": _ATTRIBUTES, **files}
    for folder in (wiki.raw, wiki.notes):
        (folder / wiki.locale).mkdir(parents=True, exist_ok=True)
    missing = [path for path in files if not os.path.lexists(path)]
    for path in missing:
        put(path, files[path].encode())
    return missing


def append(path: Path, text: str) -> None:
    """Add *text* on a new line, with the line endings that the file already has."""
    path = path.resolve()
    old = path.read_bytes()
    gap = "\n" if old and not old.endswith(b"\n") else ""
    put(path, old + (gap + text).replace("\n", "\r\n" if b"\r\n" in old else "\n").encode())


def put(path: Path, content: bytes) -> None:
    """Write a file with its present mode, or else the user's default: a wiki is for sharing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(".asyncingest.tmp")  # One name, so the next run takes a leftover away.
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def _page(title: str, body: str) -> str:
    return f"---\ntitle: {title}\n---\n\n{body}\n"
