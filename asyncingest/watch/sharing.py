"""A ledger that stays loaded while other writers take their turns at it."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec

from asyncingest.conversation import now
from asyncingest.ledger import files
from asyncingest.ledger.opening import load_store, locked
from asyncingest.ledger.store import Store
from asyncingest.settings import Settings
from asyncingest.stamps import Stamp, take_stamp

_TRUTH = set(files.ALL) - {files.LOCK, files.CACHE, files.SEARCH_INDEX}


class SharedLedger:
    def __init__(self, settings: Settings, rules_digest: str) -> None:
        self.settings, self._rules_digest = settings, rules_digest
        self.was_loaded = False
        """Set at each loading, for the owner to clear."""
        self._store: Store | None = None
        self._left_as: dict[str, Stamp] = {}

    @asynccontextmanager
    async def held(self, wait: float = math.inf) -> AsyncIterator[Store]:
        """Hold the lock, and load the store again if someone else has written meanwhile."""
        async with locked(msgspec.structs.replace(self.settings, wait=wait)):
            if self._store is None or self._stamps() != self._left_as:
                self.close()
                self._store = await load_store(self.settings, self._rules_digest)
                self.was_loaded = True
            self._store.settings, self._store.run_at = self.settings, now()
            try:
                yield self._store
            finally:
                self._left_as = self._stamps()

    def close(self) -> None:
        if self._store:
            self._store.ledger.close()
            self._store = None

    def _stamps(self) -> dict[str, Stamp]:
        return {name: take_stamp(self.settings.ledger_dir / name) for name in _TRUTH}
