"""The privacy gate: what it removes and keeps, how fast, and whether its time is linear."""

import argparse
import asyncio
import base64
import random
import runpy
import time
from collections import Counter

from asyncingest.conversation import Message
from asyncingest.errors import SourceError
from asyncingest.privacy.gate import Gate, Tally
from asyncingest.settings import Settings
from asyncingest.sources import reading
from asyncingest.sources.adapter import Item
from asyncingest.sources.discovery import discover
from benchmarks.measure import SHARED
from benchmarks.talk import Talk

PASSES = 200  # Each takes a few milliseconds, so a few could all fall in one busy moment.
HARD_INPUTS = {
    "`foo-bar-`": lambda size: "foo-bar-" * (size // 8),
    "dotted names": lambda size: "com.example.app." * (size // 16),
    "base64url": lambda size: base64.urlsafe_b64encode(
        random.Random(0).randbytes(size * 3 // 4)
    ).decode(),
    "`password=` repeated": lambda size: "password=" * (size // 9),
    "`key\\|` repeated": lambda size: "key|" * (size // 4),
    "unclosed tags": lambda size: "<system-reminder>\n" * (size // 18),
}


def score(gate: Gate, seeds: list[int]) -> None:
    generate = runpy.run_path(str(SHARED / "redaction_cases.py"))["generate"]
    cases, clean, whole = Counter(), Counter(), Counter()
    for case in (case for seed in seeds for case in generate(seed)):
        group, redacted = case["kind"].partition("/")[0], gate.redact(case["text"])
        cases[group] += 1
        clean[group] += not any(part in redacted for part in case["must_go"])
        whole[group] += all(part in redacted for part in case["must_stay"])
    print("| Cases | Count | No secret left | Other text whole |\n|---|---|---|---|")
    for group, count in cases.items():
        recall = "" if group == "benign" else f"{clean[group] / count:.2%}"
        print(f"| {group} | {count:,} | {recall} | {whole[group] / count:.2%} |")


async def sample_messages() -> list[list[Message]]:
    """Return what the adapters hand to the gate, for each sample source."""
    settings = Settings(home=(SHARED / "samples" / "home",), skip_hindsight=True)
    sources = []
    for origin in discover(settings).origins:
        try:
            if origin.is_container:
                async for item in reading.split(origin, settings):
                    sources.append(list(reading.read(item).messages))
            else:
                sources.append(list(reading.read(Item(origin.adapter, origin.path)).messages))
        except SourceError as error:
            print(f"Left out a sample: {error.code}")
    return sources


def invented_messages() -> list[list[Message]]:
    talk = Talk()
    return [[Message("user", talk.text(6)) for _ in range(20)] for _ in range(100)]


def cpu_seconds(gate: Gate, sources: list[list[Message]], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        tally, started = Tally(), time.process_time()
        for messages in sources:
            gate.admit(messages, tally)
        times.append(time.process_time() - started)
    return min(times)


def throughput(gate: Gate, title: str, sources: list[list[Message]]) -> None:
    gated = [gate.admit(messages, Tally()) for messages in sources]
    print(f"\n| {title} | MB | MB/s |\n|---|---|---|")
    for name, text in (("first pass", sources), ("already gated", gated)):
        megabytes = sum(len(m.text.encode()) for messages in text for m in messages) / 1e6
        print(f"| {name} | {megabytes:.2f} | {megabytes / cpu_seconds(gate, text, PASSES):.0f} |")


def linearity(gate: Gate) -> None:
    print("\n| Input | 1 MB, seconds | 10 MB, seconds |\n|---|---|---|")
    for name, build in HARD_INPUTS.items():
        times = (cpu_seconds(gate, [[Message("user", build(n))]], 1) for n in (10**6, 10**7))
        print(f"| {name} | {' | '.join(f'{seconds:.3f}' for seconds in times)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=[1], help="for the shared cases")
    seeds, gate = parser.parse_args().seeds, Gate()
    if SHARED.is_dir():
        score(gate, seeds)
        throughput(gate, "The samples' visible text", asyncio.run(sample_messages()))
    else:
        throughput(gate, "Invented text (no ../shared folder)", invented_messages())
    linearity(gate)


if __name__ == "__main__":
    main()
