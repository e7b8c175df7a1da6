"""Remove sources from the ledger and keep them out, or let them back in."""

from collections.abc import Sequence

import msgspec

from asyncingest.engine.naming import resolve
from asyncingest.engine.recipe import recipe_for
from asyncingest.engine.run import fold_store
from asyncingest.errors import IngestError
from asyncingest.ledger.forgotten import Forgotten, Mark, mark_for
from asyncingest.ledger.opening import open_store
from asyncingest.ledger.projects import project_keys
from asyncingest.ledger.reader import Ledger
from asyncingest.ledger.store import Store
from asyncingest.settings import Settings


class Forgetting(msgspec.Struct, kw_only=True):
    dry_run: bool
    undone: bool
    source_keys: list[str]
    """The sources that were removed or, when undone, may come back."""
    candidates: int = 0
    projects: int = 0
    article_slugs: list[str] = []
    """Wiki pages that cover what was removed. They are not changed."""


async def forget(
    settings: Settings, keys: Sequence[str] = (), projects: Sequence[str] = ()
) -> Forgetting:
    """Remove the sources that *keys* name, and all of the *projects* at these paths."""
    Ledger.open(settings.ledger_dir).close()  # Where there is no ledger, make none.
    async with open_store(settings, recipe_for(settings).rules_digest) as store:
        marks = {Mark(key) for path in projects for key in _recorded(store, path)}
        for source, _ in resolve(store.ledger, list(keys)):
            cards = store.cards(source) if source.source_key in store.sources else []
            marks.add(mark_for(source, cards))
        added = Forgotten(marks)
        doomed = [source for source in store.sources.values() if added.covers(source, [])]
        # Each of a project's sources is marked too: it stays out even if it moves elsewhere.
        marks |= {
            mark_for(source, store.cards(source))
            for source in doomed
            if Mark(source.project_key) in marks
        }
        for source in doomed:
            store.purge(source)
        await _apply(store, store.forgotten.marks | marks)
    return Forgetting(
        dry_run=not settings.write,
        undone=False,
        source_keys=sorted(source.source_key for source in doomed),
        candidates=sum(source.candidate_count for source in doomed),
        projects=len(projects),
        article_slugs=sorted({slug for source in doomed for slug in source.article_slugs}),
    )


async def remember(
    settings: Settings, keys: Sequence[str] = (), projects: Sequence[str] = ()
) -> Forgetting:
    """Undo `forget`. The next run reads those of the sources that still exist."""
    Ledger.open(settings.ledger_dir).close()
    async with open_store(settings, recipe_for(settings).rules_digest) as store:
        marks = store.forgotten.marks
        named = {key: {mark for mark in marks if _is_named(mark, key.lower())} for key in keys}
        for path in projects:
            hashes = project_keys(path)
            named[path] = {mark for mark in marks if mark.project_key in hashes}
        for name, found in named.items():
            if not found or (name in keys and len({mark.session_hash for mark in found}) > 1):
                problem = "several forgotten sources" if found else "nothing that is forgotten"
                raise IngestError(f"{name} names {problem}. See forgotten.jsonl for the keys.")
        lifted = {(m.project_key, m.session_hash) for found in named.values() for m in found}
        kept = {mark for mark in marks if (mark.project_key, mark.session_hash) not in lifted}
        if any(Mark(project) in kept for project, _ in lifted):
            raise IngestError("Its whole project is forgotten. Undo that with --project PATH.")
        store.passed_over.clear()
        await _apply(store, kept)
    return Forgetting(
        dry_run=not settings.write,
        undone=True,
        source_keys=sorted({mark.source_key for mark in marks - kept if mark.source_key}),
        projects=len(projects),
    )


def _recorded(store: Store, path: str) -> set[str]:
    keys = project_keys(path)
    known = {row.project_key for row in store.sources.values()}
    if keys.isdisjoint(known | {mark.project_key for mark in store.forgotten.marks}):
        # A typing error must not pass for success.
        raise IngestError(
            f"The ledger has no project at {path}. Give the folder that the sessions ran in "
            "(`locate` shows it), or keep a project out in advance with --exclude-project."
        )
    return keys


def _is_named(mark: Mark, prefix: str) -> bool:
    keys = mark.source_key, mark.session_hash
    return bool(prefix) and any(key.startswith(prefix) for key in keys)


async def _apply(store: Store, marks: set[Mark]) -> None:
    if store.settings.write:
        # The marks go first: whichever writer comes next then finishes an interrupted removal.
        store.forgotten = Forgotten(marks)
        store.forgotten.save(store.folder)
        await fold_store(store)
