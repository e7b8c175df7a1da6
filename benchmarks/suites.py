"""Whole runs of the command line, each beside the hash floor of its input."""

import json
import shutil
import sys
import tarfile
from pathlib import Path

from benchmarks import measure
from benchmarks.corpora import PROFILES, Corpora
from benchmarks.measure import ASYNCINGEST, ROOT, floor, megabytes, print_table, seconds, usage
from benchmarks.memories import serving
from benchmarks.talk import Talk
from benchmarks.writers import WRITERS, encode, omp_record

# In floors for a first and an unchanged run, then in MB.
TARGETS = {"large": (5, 1, 205), "many": (12, 2.8, 250)}


class Run:
    """One ingest command, and its ledger."""

    def __init__(self, corpora: Corpora, *arguments) -> None:
        self.ledger = corpora.root / "ledger"
        self.where = "--output-dir", self.ledger
        self.command = *ASYNCINGEST, "ingest", *arguments, "--write", *self.where

    def clear(self) -> None:
        shutil.rmtree(self.ledger, ignore_errors=True)

    def first(self, **options) -> float:
        taken = seconds(*self.command, before=self.clear, **options)
        if not (self.ledger / "candidates.jsonl").stat().st_size:
            raise SystemExit(f"No candidates: {self.command}")
        return taken

    def again(self, **options) -> float:
        return seconds(*self.command, **options)

    def usage(self) -> tuple[float, float]:
        self.clear()
        return usage(*self.command)


def core(corpora: Corpora) -> None:
    def rows():
        for profile, (first, unchanged, memory) in TARGETS.items():
            home = corpora.standard(profile)
            run, unit = Run(corpora, "--home", home), floor(home)
            yield profile, "floor", f"{unit:.2f} s", "1", ""
            yield profile, "first run", *_in_floors(run.first(), unit), first
            yield profile, "unchanged", *_in_floors(run.again(), unit), unchanged
            yield (
                profile,
                "one session appended",
                *_appended(run, home, unit),
                2 * (profile == "large") or "",
            )
            yield profile, "peak memory", f"{run.usage()[0]:.0f} MB", "", f"{memory} MB"
            alone, paired = (Run(corpora, "--home", home, f"--workers={n}").first() for n in (0, 2))
            yield profile, "two workers over none", f"{alone / paired:.2f} times", "", ""

    print_table("The design's corpora", ["Corpus", "Run", "Measured", "Floors", "Target"], rows())


def commands(corpora: Corpora) -> None:
    home = corpora.standard("large")
    run = Run(corpora, "--home", home)
    ingest = run.first(repeats=1)
    with (run.ledger / "candidates.jsonl").open("rb") as file:
        key = json.loads(file.readline())["candidate_id"][:12]
    wiki = "--repo-root", corpora.root / "wiki"
    query = "search", "terminal width error fix"

    def timed(*arguments, **options):
        return f"{seconds(*ASYNCINGEST, *arguments, *run.where, **options):.2f} s"

    def rows():
        yield "Python doing nothing", f"{seconds(sys.executable, '-c', ''):.2f} s"
        yield "`--help`", f"{seconds(*ASYNCINGEST, '--help'):.2f} s"
        yield (
            "`ingest` of `examples/home`, dry",
            f"{seconds(*ASYNCINGEST, '--home', ROOT / 'examples/home'):.2f} s",
        )
        yield "first `ingest`", f"{ingest:.2f} s"
        options = {"home": [str(home)], "output_dir": str(run.ledger), "write": True}
        call = f"lambda: asyncingest.ingest(**{options})"
        api = sys.executable, "-c", f"import anyio, asyncingest; anyio.run({call})"
        yield "first `asyncingest.ingest()`", f"{seconds(*api, before=run.clear):.2f} s"
        yield "unchanged `asyncingest.ingest()`", f"{seconds(*api):.2f} s"
        index = run.ledger / "search.sqlite"
        yield "first `search`", timed(*query, before=lambda: index.unlink(missing_ok=True))
        shutil.rmtree(wiki[1], ignore_errors=True)
        for arguments in (
            *(query, ("list",), ("show", key), ("status",), ("sources", "--home", home)),
            *(("locate", key, "--home", home), ("verify",), ("audit",)),
            *(("init", "--write", *wiki), ("promote", key, "--write", *wiki), ("lint", *wiki)),
        ):
            yield f"`{arguments[0]}`", timed(*arguments)
        merged = corpora.root / "merged"
        merge = *ASYNCINGEST, "merge", run.ledger, "--write", "--output-dir", merged
        yield "`merge`", f"{seconds(*merge, before=lambda: shutil.rmtree(merged, True)):.2f} s"
        yield "`forget`", timed("forget", key, "--write", repeats=1)

    print_table("Commands, on the ledger of `large`", ["Command", "Wall time"], rows())


def adapters(corpora: Corpora) -> None:
    inputs = ((tool, corpora.invented(tool, 1000, 100_000)) for tool in WRITERS)
    _print_inputs("Adapters, on invented sessions", corpora, inputs)


def shapes(corpora: Corpora) -> None:
    def pack(folder: Path) -> None:
        with tarfile.open(folder / "home.tar.gz", "w:gz", compresslevel=6) as archive:
            archive.add(corpora.standard("many", seed=7), "home")

    def inputs():
        for profile in PROFILES:
            yield f"`{profile}`, another seed", corpora.standard(profile, seed=7)
        yield "Chinese", corpora.invented("omp", 1000, 50_000, "chinese")
        yield "A secret in every fourth sentence", corpora.invented("omp", 1000, 100_000, "secrets")
        yield "Nothing but prose", corpora.invented("omp", 1000, 10_000, tool_output=0)
        yield "One huge file", corpora.invented("omp", 1, 500_000_000)
        yield "`many` as a tarball", corpora.made("tarball", pack)
        if (measure.SHARED / "samples").exists():
            yield "The real samples", measure.SHARED / "samples/home"

    _print_inputs("Other shapes of input", corpora, inputs())


def hindsight(corpora: Corpora) -> None:
    talk = Talk()

    def rows():
        for count in (1_000, 20_000):
            with serving([talk.text(2) for _ in range(count)]) as url:
                run = Run(
                    corpora, "--home", corpora.root, "--only=hindsight", "--hindsight-url", url
                )
                yield f"{count:,}", f"{run.first():.2f} s", f"{run.again():.2f} s"

    print_table("Hindsight, on loopback", ["Memories", "First run", "Unchanged"], rows())


def _print_inputs(title: str, corpora: Corpora, inputs) -> None:
    def rows():
        for name, home in inputs:
            run, unit, size = Run(corpora, home), floor(home), megabytes(home)
            first, again = run.first(), run.again()
            rate = f"{size / first:.0f}"
            yield name, f"{size:.0f}", rate, *_in_floors(first, unit), *_in_floors(again, unit)

    print_table(
        title, ["Input", "MB", "MB/s", "First run", "Floors", "Unchanged", "Floors"], rows()
    )


def _in_floors(taken: float, unit: float) -> tuple[str, str]:
    return f"{taken:.2f} s", f"{taken / unit:.1f}"


def _appended(run: Run, home: Path, unit: float) -> tuple[str, str]:
    files = sorted(home.glob(".omp/**/*.jsonl"), key=lambda path: path.stat().st_size)
    path = files[len(files) // 2]
    original = path.read_bytes()

    def append() -> None:
        with path.open("a") as file:
            file.write(encode(omp_record("", 0, "user", "And why does it fail again?")) + "\n")

    try:
        return _in_floors(run.again(before=append), unit)
    finally:
        path.write_bytes(original)
