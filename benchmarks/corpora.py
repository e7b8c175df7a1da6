"""The benchmarks' inputs, each a home directory."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.measure import SHARED
from benchmarks.talk import Talk
from benchmarks.writers import WRITERS

PROFILES = {"large": (2_000, 250_000), "many": (10_000, 12_000)}  # Sessions, median bytes.


class Corpora:
    """Makes each corpus once, under *root*."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def standard(self, profile: str, scale: float = 1, seed: int = 1) -> Path:
        """Return a corpus of the design: real records if ../shared is there, else invented."""
        count, median = PROFILES[profile]
        generator = SHARED / "make_corpus.py"
        if not generator.exists():
            return self.invented("omp", round(count * scale), median, seed=seed)
        command = [sys.executable, generator, profile, f"--scale={scale}", f"--seed={seed}"]
        return self.made(
            f"{profile}-{scale}-{seed}",
            lambda home: subprocess.run([*command, home], check=True, stdout=subprocess.DEVNULL),
        )

    def invented(
        self, tool: str, count: int, median: int, style: str = "english", seed: int = 1, **shape
    ) -> Path:
        def write(home: Path) -> None:
            talk = Talk(style, seed)
            spread = 1.2 if count > 1 else 0
            sizes = [int(talk.random.lognormvariate(0, spread) * median) for _ in range(count)]
            sessions = ((f"s{n}", talk.turns(size, **shape)) for n, size in enumerate(sizes))
            WRITERS[tool](home, sessions)

        return self.made("-".join(map(str, (tool, count, median, style, seed, *shape))), write)

    def made(self, name: str, write: Callable[[Path], object]) -> Path:
        home, draft = self.root / name, self.root / f"{name}.draft"
        if not home.exists():
            draft.mkdir(parents=True, exist_ok=True)
            write(draft)
            draft.rename(home)
            time.sleep(0.2)  # A file changed just now is read again on the next run.
        return home
