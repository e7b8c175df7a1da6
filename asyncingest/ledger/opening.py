"""Open a ledger for writing, and mend whatever the last run or an edit left."""

import os
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import anyio.lowlevel
import msgspec

from asyncingest import log
from asyncingest.errors import IngestError
from asyncingest.ledger import files
from asyncingest.ledger.cache import Cache
from asyncingest.ledger.damage import set_aside
from asyncingest.ledger.header import header_for, read_header, require_guards
from asyncingest.ledger.lock import write_lock
from asyncingest.ledger.projects import Exclusions
from asyncingest.ledger.reader import Ledger
from asyncingest.ledger.records import Articles
from asyncingest.ledger.store import Store
from asyncingest.settings import Settings

MOST_STAGED = 8 << 20
_OURS = (".gitignore", *files.ALL)


@asynccontextmanager
async def locked(settings: Settings) -> AsyncIterator[None]:
    """Hold the ledger's lock if the run writes, and explain a disk that refuses."""
    folder = settings.ledger_dir
    try:
        async with AsyncExitStack() as stack:
            if settings.write:
                read_header(folder)  # A newer ledger is refused before the lock file is made.
                await stack.enter_async_context(write_lock(folder, settings.wait))
                stack.callback(_remove_temporaries, folder)
            yield
    except OSError as error:
        raise IngestError(
            f"Cannot use the ledger's folder: {error.strerror}. The last checkpoint is intact. "
            "Free some space or fix the folder's permissions, or use --output-dir, and run again."
        ) from None


@asynccontextmanager
async def open_store(settings: Settings, rules_digest: str) -> AsyncIterator[Store]:
    """Lock and load the ledger. Changes last once they are checkpointed."""
    async with locked(settings):
        store = await load_store(settings, rules_digest)
        with store.ledger:
            yield store


async def load_store(settings: Settings, rules_digest: str) -> Store:
    """Load the ledger, whose lock the caller holds. The caller closes `store.ledger`."""
    folder = settings.ledger_dir
    cache = Cache(folder)
    await cache.load()
    ledger = Ledger(folder)
    try:
        require_guards(ledger.header, settings)
        store = Store(settings, rules_digest, ledger, cache)
        if store.is_scrubbed:
            _ = store.gate  # A bad rule is refused before the ledger comes to depend on it.
        _report_damage(store)
        if settings.write:
            _prepare_folder(store)
        _mend(store)
        # Rows under other rules can wait: most are about to be replaced.
        await check_sources(store, [key for key in store.unchecked if store.is_reusable(key)])
    except BaseException:
        ledger.close()
        raise
    return store


async def check_sources(store: Store, keys: list[str]) -> None:
    for key in keys:
        store.cards(store.sources[key])
        if store.partials.staged_size > MOST_STAGED:
            with anyio.CancelScope(shield=True):
                await store.checkpoint()
        await anyio.lowlevel.checkpoint()


def _prepare_folder(store: Store) -> None:
    folder, header = store.folder, header_for(store.settings)
    if not (folder / ".gitignore").exists():
        # A folder with folders in it is the user's own, and git must go on seeing the rest.
        is_shared = any(path.is_dir() for path in folder.iterdir())
        names = [f"/{name}*" for name in _OURS] if is_shared else ["*"]
        files.write_atomically(folder / ".gitignore", "\n".join([*names, ""]).encode())
    if header != store.ledger.header:
        files.write_atomically(folder / files.HEADER, msgspec.json.encode(header) + b"\n")
    if store.ledger.damage:
        set_aside(folder, store.ledger.damage.values(), store.gate.redact, ())
    store.partials.cut_uncommitted()


def _report_damage(store: Store) -> None:
    """Warn of the lines that cannot be read, and of those that are gone altogether."""
    if store.is_scrubbed:
        deque(store.ledger.rows(files.ARTICLE_MAP, Articles), 0)  # Nothing else reads it.
    damaged = Counter(name for name, _ in store.ledger.damage)
    lacking: Counter[str] = Counter()
    for key, spans in store.unchecked.items():
        if key in store.sources:
            lacking[files.CANDIDATES] += max(0, store.sources[key].candidate_count - len(spans))
        else:
            lacking[files.MANIFEST] += 1
    for name in damaged | lacking:
        missing = max(0, lacking[name] - damaged[name])
        fields = {"file": name, "lines": damaged[name], "missing": missing}
        log.event("ledger_damaged", "warning", **fields, kept_in=files.DAMAGED)


def _mend(store: Store) -> None:
    for key in store.unchecked.keys() - store.sources.keys():
        store.sources[key] = store.ledger.stand_in(store.unchecked[key])
    excluded = Exclusions(store.settings.exclude_project).keys
    if excluded or store.forgotten.marks:
        for source in list(store.sources.values()):
            if source.project_key in excluded or store.forgotten.covers(source, []):
                store.purge(source)


def _remove_temporaries(folder: Path) -> None:
    """Also those that a killed run left, whether ours or the original's."""
    for name in os.listdir(folder):
        if name.startswith(_OURS) and name.endswith(".tmp"):
            (folder / name).unlink()
