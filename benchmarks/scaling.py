"""How a first run grows with the sources, and what readers and workers add."""

from benchmarks.corpora import PROFILES, Corpora
from benchmarks.measure import ROOT, floor, megabytes, print_table
from benchmarks.suites import Run

SCALES = (0.1, 0.3, 1, 3, 10)
CONCURRENCIES = (1, 2, 4, 8, 16, 64)


def scaling(corpora: Corpora) -> None:
    by_sources: dict[int, float] = {}

    def rows():
        for scale in SCALES:
            home = corpora.standard("many", scale)
            run, unit = Run(corpora, "--home", home), floor(home)
            count = round(PROFILES["many"][0] * scale)
            by_sources[count] = taken = run.first()
            memory, written = run.usage()
            ratio = written / megabytes(run.ledger)
            times = f"{taken:.2f} s", f"{taken / unit:.1f}", f"{taken / count * 1e6:.0f} µs"
            yield f"{count:,}", *times, f"{memory:.0f} MB", f"{ratio:.1f}"

    headers = ["Sources", "First run", "Floors", "Per source", "Peak memory", "Written / ledger"]
    print_table("Growth of `many`", headers, rows())
    home = corpora.standard("large")
    by_readers = {
        workers: [
            Run(corpora, "--home", home, f"--workers={workers}", f"--concurrency={n}").first()
            for n in CONCURRENCIES
        ]
        for workers in (0, 2)
    }
    _plot(by_sources, by_readers)


def _plot(by_sources: dict[int, float], by_readers: dict[int, list[float]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    growth, readers = figure.subplots(1, 2)
    growth.loglog(list(by_sources), list(by_sources.values()), "o-")
    growth.set(title="First run of many", xlabel="sources", ylabel="seconds")
    for workers, times in by_readers.items():
        readers.semilogx(CONCURRENCIES, times, "o-", base=2, label=f"--workers {workers}")
    readers.set(title="First run of large", xlabel="--concurrency", ylabel="seconds", ylim=0)
    readers.set_xticks(CONCURRENCIES, map(str, CONCURRENCIES))
    readers.legend()
    figure.savefig(ROOT / "docs/scaling.png", dpi=100)
    print("\nThe plot is in docs/scaling.png.")
