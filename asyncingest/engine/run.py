"""A whole run, from discovery to the final files."""

import os
from contextlib import AsyncExitStack
from pathlib import Path

import msgspec

from asyncingest import __version__, log
from asyncingest.engine import metrics
from asyncingest.engine.notes import write_final_notes
from asyncingest.engine.pipeline import Pass
from asyncingest.engine.progress import Progress
from asyncingest.engine.recipe import recipe_for
from asyncingest.engine.summary import Summary, summarise
from asyncingest.ledger.fold import fold
from asyncingest.ledger.opening import open_store
from asyncingest.ledger.store import Store
from asyncingest.settings import Settings
from asyncingest.sources.discovery import Discovery, discover
from asyncingest.wiki import pages


async def ingest(settings: Settings, progress: Progress | None = None) -> Summary:
    """Bring the ledger up to date with the sources. After a crash or a cancellation, run it again.

    :raises IngestError: if the run cannot start, or the ledger cannot be written
    """
    progress = progress or Progress()
    recipe = recipe_for(settings)
    start("ingest", settings)
    with progress.stage("discover"):
        found = discover(settings)
    async with AsyncExitStack() as stack:
        with progress.stage("open"):
            store = await stack.enter_async_context(open_store(settings, recipe.rules_digest))
        if settings.wait:  # The wait may have been long, and a newer file is not a vanished one.
            found = discover(settings)
        progress.unrecognised = len(found.unrecognised)
        if not found.origins:
            report_nothing_found(found, settings, progress)
        with progress.stage("read"):
            met = list((await Pass(store, recipe, progress).run(found.origins, found.tools)).seen)
        del found  # The fold has a better use for that memory.
        progress.advance(0, is_last=True)
        return await finish(store, met, progress)


def start(command: str, settings: Settings) -> None:
    metrics.require_writable(settings)
    log.event("run_started", command=command, version=__version__, dry_run=not settings.write)


async def finish(store: Store, keys_met: list[str], progress: Progress) -> Summary:
    """Write the final files, and report on a run that met the sources with these keys."""
    settings = store.settings
    with progress.stage("finish"):
        await fold_store(store)
        summary = summarise(store, keys_met, progress)
        if settings.write:
            write_final_notes(settings, summary, progress.checkpoints, "".join(keys_met[-1:]))
    metrics.write(settings, summary, progress)
    if summary.omitted_episodes:
        omitted = {"episodes": summary.omitted_episodes, "characters": summary.omitted_characters}
        log.event("text_omitted", "warning", **omitted, max_text=settings.max_text)
    seconds = {stage: round(taken, 3) for stage, taken in progress.seconds.items()}
    log.event("run_finished", summary=msgspec.to_builtins(summary), seconds=seconds)
    return summary


async def fold_store(store: Store) -> None:
    settings = store.settings
    await fold(store, pages.signature(settings), lambda: pages.Pages.load(settings).matches)


def report_nothing_found(found: Discovery, settings: Settings, progress: Progress) -> None:
    paths = list(dict.fromkeys(place.path for place in found.places))
    homes = [os.path.abspath(home) for home in settings.home or [Path.home()]]

    def without_names(path: str) -> str:
        home = next((home for home in homes if path.startswith(os.path.join(home, ""))), None)
        return "~" + path.removeprefix(home) if home and not settings.paths else "(a named path)"

    looked_in = list(dict.fromkeys(map(without_names, paths)))
    log.event("nothing_found", "warning", looked_in=looked_in)
    progress.show_nothing_found(paths)
