"""Derive an episode's fields from its text."""

import re
from collections.abc import Sequence
from hashlib import sha256
from itertools import pairwise

from asyncingest.knowledge import topics
from asyncingest.knowledge.counting import Counts
from asyncingest.knowledge.excerpts import clip
from asyncingest.knowledge.fingerprint import fingerprint, normalised
from asyncingest.knowledge.literals import add_literals
from asyncingest.knowledge.records import Knowledge, Scores, Traits
from asyncingest.knowledge.scan import Scan
from asyncingest.knowledge.sketching import sketches
from asyncingest.knowledge.statements import add_statements

__all__ = ["describe", "fill", "fingerprint"]

_SHORTEST_FRAGMENT = 40
_SHORTEST_GOAL = 20  # Bytes. If the user said more later, "hi" was not the goal.
_KANA = re.compile("[\u3041-\u30ff]")
_ATTACHMENTS = re.compile(r"\s*(?:['\"]?<[A-Z_]+>.{,40}\n\s*)*")
_PLEASANTRIES = re.compile(
    r"(?:(?:Perfect|Great|Excellent|Done|Good|Got it|Sure|OK|You're (?:absolutely )?right)[!.]\s+)*"
    r"(?:#+ .*\n+)?"
)


def describe(text: str) -> tuple[Knowledge, Traits]:
    """Return what *text* states, and what comparing it with other episodes needs."""
    knowledge = Knowledge()
    return knowledge, fill([knowledge], [text])[0]


def fill(records: Sequence[Knowledge], texts: Sequence[str]) -> list[Traits]:
    """Do what `describe` does for each text, into the blank record beside it."""
    # Stage by stage, so that each one's code and tables stay in the CPU's cache.
    scans = list(map(Scan, texts))
    errors = list(map(add_literals, scans, records))
    checks = list(map(add_statements, scans, records))
    counts = _add_subjects(scans, records)
    vocabularies = (end - start for start, end in pairwise(counts.bounds.tolist()))
    traits = []
    for scan, record, is_checked, vocabulary, sketch, error_texts in zip(
        scans, records, checks, vocabularies, sketches(counts), errors, strict=True
    ):
        _score(record, is_checked, vocabulary)
        record.fingerprint = fingerprint(scan.text, scan.data, scan.rare)
        blocks = [scan.data[start:end].partition(b"\n")[2].decode() for start, end in scan.blocks]
        fragments = _fragments(blocks), _fragments(error_texts)
        traits.append(Traits(record.fingerprint, " ".join(record.topic_keys), sketch, *fragments))
    return traits


def _add_subjects(scans: list[Scan], records: Sequence[Knowledge]) -> Counts:
    """Fill in each goal, summary, language and topics. Return the words to compare them by."""
    words = list(map(topics.words_of, scans))
    counts = topics.count(words)
    outcomes = list(map(_add_summary, scans, records))
    goals = [record.user_goal or outcome for record, outcome in zip(records, outcomes, strict=True)]
    ranked = topics.rank(counts, goals)
    for scan, record, goal, outcome, english, weighed in zip(
        scans, records, goals, outcomes, counts.ignored_shares, ranked, strict=True
    ):
        record.language = _language(scan, english)
        if scan.has_chinese:
            weighed = topics.with_chinese(weighed, scan.text, goal, record.root_cause + outcome)
        record.topic_keys = topics.best(weighed)
        record.topic = " / ".join(record.topic_keys[:3])
    if not any(scan.has_chinese for scan in scans):
        return counts
    phrases = (topics.chinese_phrases(scan.text) if scan.has_chinese else b"" for scan in scans)
    return topics.count(list(map(b" ".join, zip(words, phrases, strict=True))))


def _add_summary(scan: Scan, knowledge: Knowledge) -> str:
    """Fill in the goal and the summary, and return the outcome."""
    goal = knowledge.user_goal = _goal(scan)
    outcome = knowledge.final_solution or knowledge.root_cause or _last_reply(scan.text)
    knowledge.summary = " → ".join(filter(None, (clip(goal, 100), clip(outcome, 140))))
    return outcome


def _language(scan: Scan, english_share: float) -> str:
    if scan.has_chinese and len(scan.rare) * 10 > len(scan.text):
        return "ja" if _KANA.search(scan.rare) else "zh"
    return "en" if english_share >= 0.3 and len(scan.rare) * 4 < len(scan.text) else "und"


def _goal(scan: Scan) -> str:
    """Return the opening of the first request that says something."""
    goal = ""
    for start, end in scan.requests[:4]:
        request = scan.data[start:end].decode()
        attachments = _ATTACHMENTS.match(request)
        request = request[attachments.end() if attachments else 0 :]
        paragraph = request.find("\n\n", _SHORTEST_GOAL)
        request = clip((request[:paragraph] if paragraph > 0 else request).rstrip(), 200)
        if len(request.encode()) >= _SHORTEST_GOAL:
            return request
        goal = goal or request
    return goal


def _last_reply(text: str) -> str:
    """Return the first line of the assistant's last turn."""
    start = text.rfind("\n[assistant] ") + 1
    if not text.startswith("[assistant] ", start):
        return ""
    opening = _PLEASANTRIES.match(text, start + len("[assistant] "))
    start = opening.end() if opening else start
    return text[start : start + 300].partition("\n")[0].strip()


def _score(knowledge: Knowledge, is_checked: bool, vocabulary: int) -> None:
    """Score by the evidence stated, in hundredths."""
    cause, fix = bool(knowledge.root_cause), bool(knowledge.final_solution)
    problem = bool(knowledge.symptoms or knowledge.error_messages or cause)
    stated = (("problem", problem), ("cause", cause), ("fix", fix), ("check", is_checked))
    knowledge.evidence = [kind for kind, holds in stated if holds]
    if fix and is_checked:
        knowledge.conclusion_status = "verified"
    elif problem and not (fix or cause or is_checked):
        knowledge.conclusion_status = "unresolved"
    details = bool(knowledge.changes) + bool(knowledge.validation_commands)
    lessons = bool(knowledge.reusable_lessons) + bool(knowledge.failed_solutions)
    relevance = 5 + 15 * problem + 25 * cause + 30 * fix + 15 * is_checked + 5 * details
    confidence = 10 + 5 * problem + 20 * cause + 20 * fix + 30 * is_checked + 5 * details
    novelty = min(vocabulary, 100) * 2 // 5 + 25 * cause + 15 * fix + 10 * lessons
    knowledge.confidence = confidence / 100
    knowledge.scores = Scores(relevance / 100, confidence / 100, novelty / 100)


def _fragments(texts: list[str]) -> bytes:
    """Return eight bytes of hash for each of *texts* that is long enough to count as a repeat."""
    if not texts:
        return b""
    plain = map(normalised, texts)
    return b"".join(
        [sha256(one).digest()[:8] for one in plain if len(one.decode()) >= _SHORTEST_FRAGMENT]
    )
