"""Search: whether plain words find real fixes, and how long a query takes in process."""

import argparse
import asyncio
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

import msgspec

from asyncingest.api import ingest
from asyncingest.keys import digest, hash_identifier
from asyncingest.knowledge.describe import describe
from asyncingest.ledger import files
from asyncingest.ledger.records import Candidate
from asyncingest.search.episodes import list_episodes, search
from asyncingest.search.filters import Filters
from asyncingest.search.lookup import show
from asyncingest.settings import Settings
from benchmarks.measure import SHARED
from benchmarks.talk import Talk

# Model-labelled: a query, the start of a `session_key`, and a line of that session's file that
# lies in the episode with the fix. The sessions are credited in ../shared/samples/SOURCES.md.
TUNED_ON = (
    ("background colour stays the same after switching theme, cached", "12afd0afd837", 345),
    ("visual glitches when picking a theme in the selector", "12afd0afd837", 800),
    ("app crashes on an invalid theme", "12afd0afd837", 835),
    ("truncate text at the first line break", "12afd0afd837", 302),
    ("fall back when the theme file is removed", "12afd0afd837", 745),
    ("session not shown as working during compaction", "c6eb35ee39ac", 95),
    ("large tool results skipped when tailing the transcript", "c6eb35ee39ac", 340),
    ("wrong context window size for the model", "c6eb35ee39ac", 420),
    ("new process disappears from the list after 30 seconds", "d11c39746469", 260),
    ("support the wrapped codex transcript format", "29182364e2b8", 100),
)
HELD_OUT = (
    ("tui tests do not compile without default themes", "12afd0afd837", 100),
    ("thinking level colours hard to tell apart", "12afd0afd837", 640),
    ("warn in the footer when the context is nearly used up", "12afd0afd837", 600),
    ("report theme errors to the caller instead of logging them", "12afd0afd837", 870),
    ("user message text colour has no effect", "12afd0afd837", 890),
    ("restore the softer colours", "12afd0afd837", 432),
    ("editor border tokens for each thinking level", "12afd0afd837", 250),
    ("wrong colour of code blocks in markdown", "12afd0afd837", 455),
    ("agent goes to waiting while a slow tool runs", "c6eb35ee39ac", 150),
    ("address the review of the codex parser", "29182364e2b8", 300),
)
TOOLS = ("omp", "omp", "codex", "claude-code", "opencode")


async def real_fixes(root: Path) -> None:
    settings = Settings(repo_root=root, home=(SHARED / "samples/home",), write=True, max_text=0)
    await ingest(settings)
    await rank_fixes(settings, "Tuned on", TUNED_ON)
    await rank_fixes(settings, "Held out", HELD_OUT)


async def rank_fixes(settings: Settings, title: str, fixes) -> None:
    print(f"\n| {title} | Rank of the fix |\n|---|---|")
    found = 0
    for query, session, line in fixes:
        episodes = [show(settings, hit.candidate_id)[0] for hit in await search(settings, query)]
        ranks = [
            rank
            for rank, episode in enumerate(episodes, 1)
            if episode.session_key.startswith(session)
            and episode.lines[0] <= line <= episode.lines[1]
        ]
        found += bool(ranks) and ranks[0] <= 3
        print(f"| {query} | {ranks[0] if ranks else 'over 10'} |")
    print(f"\nIn the top three: {found} of {len(fixes)}.")


def write_candidates(folder: Path, count: int) -> None:
    """Write invented episodes, a tenth in Chinese, from 200 projects and two years."""
    english, chinese = Talk(), Talk("chinese")
    rng = english.random
    folder.mkdir(parents=True)
    with (folder / files.CANDIDATES).open("wb") as file:
        for number in range(count):
            talk, session = english if number % 10 else chinese, number // 8
            sentences = min(90, 1 + int(rng.lognormvariate(2.5, 0.9)))
            text = f"[user] {talk.text(2)}\n[assistant] {talk.text(sentences)}"
            key = digest(str(number))
            row = Candidate(
                *(digest("source", str(session)), key, TOOLS[session % len(TOOLS)]),
                *(hash_identifier(f"/work/{session % 200}"), key, "session", "jsonl", text, key),
                created_at=f"{2025 + session % 2}-{1 + session // 2 % 12:02}-15T10:00:00.000Z",
                **msgspec.structs.asdict(describe(text)[0]),
            )
            file.write(msgspec.json.encode(row) + b"\n")


def queries() -> dict[str, tuple[str, Filters]]:
    by_use = [word for word, _ in Counter(Talk().text(20_000).split()).most_common()]
    invented = [word for word in by_use if word.isalpha() and word.islower()][60:]
    common, anything = "tests fail with a stale check after the error", Filters()
    return {
        "a rare word": (invented[-1], anything),
        "`the`": ("the", anything),
        "one common word": ("error", anything),
        "four ordinary words": (" ".join(invented[:200:50]), anything),
        "five common words": (common, anything),
        "an identifier": (f"src/{invented[0]}.ts", anything),
        "a pasted error": (
            f"Error: cannot resolve {invented[0]} from {invented[9]} in /home/dev/app/main.py",
            anything,
        ),
        "a pasted page": (Talk().text(12), anything),
        "two Chinese characters": ("超时", anything),
        "a Chinese sentence": ("高峰期数据库连接池超时怎么排查", anything),
        "common words, one tool": (common, Filters(tools=("omp",))),
        "common words, one project": (common, Filters(project="/work/7")),
        "common words, since a date": (common, Filters(since="2025-02")),
    }


async def latency(root: Path, count: int) -> None:
    settings = Settings(repo_root=root)
    if not settings.ledger_dir.exists():
        write_candidates(settings.ledger_dir, count)
    files.delete_database(settings.ledger_dir / files.SEARCH_INDEX)
    started = time.perf_counter()
    await list_episodes(settings)
    print(f"\nIndexing {count:,} candidates took {time.perf_counter() - started:.1f} s.")
    print("\n| Query | Hits | Median, ms | Slowest, ms |\n|---|---|---|---|")
    for name, (query, filters) in queries().items():
        times = []
        for _ in range(9):
            started = time.perf_counter()
            hits = await search(settings, query, filters)
            times.append(1000 * (time.perf_counter() - started))
        print(f"| {name} | {len(hits)} | {statistics.median(times):.0f} | {max(times):.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--candidates", type=int, default=100_000, help="0 skips the timing")
    parser.add_argument("--keep", type=Path, help="keep the invented ledger here, and reuse it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if SHARED.exists():
            asyncio.run(real_fixes(Path(scratch)))
        if options.candidates:
            asyncio.run(latency(options.keep or Path(scratch, "invented"), options.candidates))


if __name__ == "__main__":
    main()
