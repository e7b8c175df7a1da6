"""Measure the knowledge fields against model-made labels of real episodes.

``field_labels.jsonl`` holds references only. A row names a sample file and an episode's lines,
which kinds of evidence a reader finds in it, and the hashes of values judged right or wrong for
each field. A value with no verdict counts as wrong; ``--review`` prints those, to be judged.
"""

import argparse
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from pathlib import Path

from msgspec.structs import asdict

from asyncingest.conversation import Message
from asyncingest.knowledge.describe import describe
from asyncingest.knowledge.episodes import cut
from asyncingest.knowledge.records import Knowledge
from asyncingest.privacy.gate import Gate, Tally
from asyncingest.sources.adapter import Item
from asyncingest.sources.reading import read
from benchmarks.measure import SHARED

LABELS = Path(__file__).with_name("field_labels.jsonl")
SAMPLES = SHARED / "samples/home"
EVIDENCE = ("problem", "cause", "fix", "check")
UNJUDGED = {"fingerprint", "topic_keys", "summary", "language", "evidence", "conclusion_status"}
FIELDS = [
    name
    for name, empty in asdict(Knowledge()).items()
    if isinstance(empty, str | list) and name not in UNJUDGED
]


@cache
def messages_in(adapter: str, name: str) -> list[Message]:
    path = min(SAMPLES.glob(f".{adapter.partition('-')[0]}/**/{name}"))
    return Gate().admit(list(read(Item(adapter, str(path))).messages), Tally())


def text_of(label: dict) -> str:
    """Return the labelled lines as an episode, even if a session's cuts have since moved."""
    first, last = label["lines"]
    messages = messages_in(label["adapter"], label["file"])
    return list(cut(one for one in messages if first <= one.line <= last))[-1].text


def reference(value: str) -> str:
    """Hash a value's first letters, so that a small change in redaction or clipping keeps it."""
    letters = re.sub(r"<[A-Z_]+>|\W", "", value)[:40]
    return sha256(letters.encode()).hexdigest()[:8]


def values_of(knowledge: Knowledge) -> Iterator[tuple[str, str]]:
    for field in FIELDS:
        value = knowledge.topic_keys[:3] if field == "topic" else getattr(knowledge, field)
        yield from ((field, one) for one in ([value] if isinstance(value, str) else value) if one)


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.0%})" if whole else "none"


def report(labels: list[dict], *, review: bool) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    for label in labels:
        knowledge = describe(text_of(label))[0]
        for field, value in values_of(knowledge):
            key = reference(value)
            verdict = next((v for v in ("right", "wrong") if key in label[v].get(field, ())), "new")
            counts.update([(field, "filled"), (field, verdict)])
            if review and verdict == "new":
                print(label["file"], label["lines"], field, key, repr(value), file=sys.stderr)
        for kind in EVIDENCE:
            found, stated = kind in knowledge.evidence, kind in label["evidence"]
            counts.update({(kind, "filled"): found, (kind, "stated"): stated})
            counts[kind, "right"] += found and stated

    print("| Field | Precision | Without a verdict |\n|---|---|---|")
    for field in FIELDS:
        precision = share(counts[field, "right"], counts[field, "filled"])
        print(f"| `{field}` | {precision} | {counts[field, 'new']} |")
    print("\n| Evidence | Precision | Recall |\n|---|---|---|")
    for kind in EVIDENCE:
        right, filled, stated = (counts[kind, what] for what in ("right", "filled", "stated"))
        print(f"| `{kind}` | {share(right, filled)} | {share(right, stated)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--part", choices=("held-out", "tuning"), default="held-out")
    parser.add_argument("--review", action="store_true", help="print values without a verdict")
    options = parser.parse_args()
    if not SAMPLES.is_dir():
        sys.exit(f"The samples are not at {SAMPLES}.")
    labels = [json.loads(line) for line in LABELS.read_text().splitlines()]
    chosen = [label for label in labels if label["part"] == options.part]
    print(f"{len(chosen)} {options.part} episodes\n")
    report(chosen, review=options.review)


if __name__ == "__main__":
    main()
