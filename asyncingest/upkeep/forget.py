"""Remove sources from the ledger and keep them out, or let them back in."""

import os
from collections.abc import Sequence

import msgspec

from asyncingest.engine.recipe import recipe_for
from asyncingest.engine.run import fold_store
from asyncingest.errors import IngestError
from asyncingest.keys import hash_identifier
from asyncingest.ledger.forgotten import Forgotten, Mark, mark_for
from asyncingest.ledger.opening import open_store
from asyncingest.ledger.projects import exact_keys, project_keys
from asyncingest.ledger.reader import Ledger
from asyncingest.ledger.store import Store
from asyncingest.settings import Settings
from asyncingest.upkeep.naming import resolve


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
        marks = {mark for path in projects for mark in _project_marks(store, path)}
        for key, (source, episode) in zip(keys, resolve(store.ledger, list(keys)), strict=True):
            ids = (episode.episode_key, episode.candidate_id) if episode else ()
            named_by = next((id for id in ids if _begins(id, key)), source.source_key)
            cards = store.cards(source) if source.source_key in store.sources else []
            marks.add(mark_for(source, cards, named_by))
        added = Forgotten(marks)
        doomed = [source for source in store.sources.values() if added.covers(source, [])]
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
        lifted = {mark for path in projects for mark in _made_for_project(marks, path)}
        for key in keys:
            found = _made_for_source(marks, key)
            lifted |= found
            if {m.project_key for m in found} & {
                m.project_key for m in marks - lifted if not m.tool
            }:
                raise IngestError("Its whole project is forgotten. Undo that with --project PATH.")
        store.passed_over.clear()
        await _apply(store, marks - lifted)
    return Forgetting(
        dry_run=not settings.write,
        undone=True,
        source_keys=sorted({mark.source_key for mark in lifted if mark.source_key}),
        projects=len(projects),
    )


def _project_marks(store: Store, path: str) -> set[Mark]:
    keys = project_keys(path)
    known = {row.project_key for row in store.sources.values()}
    if keys.isdisjoint(known | {mark.project_key for mark in store.forgotten.marks}):
        # A typing error must not pass for success.
        raise IngestError(
            f"The ledger has no project at {path}. Give the folder that the sessions ran in "
            "(`locate` shows it), or keep a project out in advance with --exclude-project."
        )
    name = hash_identifier(os.path.abspath(os.path.expanduser(path)))
    # Each of its sources is marked too: it stays out even if it moves elsewhere.
    sources = [row for row in store.sources.values() if row.project_key in keys]
    return {Mark(key, named_by=name) for key in keys} | {
        mark_for(source, store.cards(source), name) for source in sources
    }


def _made_for_project(marks: set[Mark], path: str) -> set[Mark]:
    """Leave out what was forgotten by its own key, or for a project that shares a key with this."""
    keys = exact_keys(path)
    names = {mark.named_by for mark in marks if not mark.tool and mark.project_key in keys}
    if not names:
        raise IngestError(f"No project at {path} is forgotten. Give the path that `forget` had.")
    return {mark for mark in marks if mark.named_by in names}


def _made_for_source(marks: set[Mark], key: str) -> set[Mark]:
    sessions = {
        mark.identity
        for mark in marks
        if mark.tool
        and any(_begins(id, key) for id in (mark.source_key, mark.session_hash, mark.named_by))
    }
    if len(sessions) != 1:
        problem = "several forgotten sources" if sessions else "nothing that is forgotten"
        raise IngestError(f"{key} names {problem}. See forgotten.jsonl for the keys.")
    return {mark for mark in marks if mark.identity in sessions}


def _begins(id: str, typed: str) -> bool:
    prefix = typed.strip().lower()
    return bool(prefix) and id.startswith(prefix)


async def _apply(store: Store, marks: set[Mark]) -> None:
    if store.settings.write:
        # The marks go first: whichever writer comes next then finishes an interrupted removal.
        store.forgotten = Forgotten(marks)
        store.forgotten.save(store.folder)
        await fold_store(store)
