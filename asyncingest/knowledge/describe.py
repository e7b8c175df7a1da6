"""Derive an episode's fields from its text."""

import re
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256

from asyncingest.knowledge import topics
from asyncingest.knowledge.excerpts import clip
from asyncingest.knowledge.fingerprint import fingerprint, normalised
from asyncingest.knowledge.literals import add_literals
from asyncingest.knowledge.records import Knowledge, Scores, Traits
from asyncingest.knowledge.scan import Scan
from asyncingest.knowledge.sketch import sketch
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
    words = list(map(topics.words_of, scans))
    counts = list(map(_add_subject, scans, records, words))
    sketches = list(map(sketch, counts))
    traits = []
    for scan, record, is_checked, vocabulary, sketched, error_texts in zip(
        scans, records, checks, map(len, counts), sketches, errors, strict=True
    ):
        _score(record, is_checked, vocabulary)
        record.fingerprint = fingerprint(scan.text)
        blocks = [scan.data[start:end].partition(b"\n")[2].decode() for start, end in scan.blocks]
        fragments = _fragments(blocks), _fragments(error_texts)
        traits.append(Traits(record.fingerprint, " ".join(record.topic_keys), sketched, *fragments))
    return traits


def _add_subject(
    scan: Scan, knowledge: Knowledge, words: tuple[Counter[bytes], float]
) -> Counter[bytes]:
    """Fill in the goal, summary, language and topics. Return the words to compare it by."""
    text, rare, (counts, english) = scan.text, scan.rare, words
    goal = knowledge.user_goal = _goal(scan)
    outcome = knowledge.final_solution or knowledge.root_cause or _last_reply(text)
    knowledge.summary = " → ".join(filter(None, (clip(goal, 100), clip(outcome, 140))))
    weighed = topics.rank(counts, goal or outcome)
    knowledge.language = "en" if english > 0.3 and len(rare) * 4 < len(text) else "und"
    if scan.has_chinese:
        weighed += topics.rank_chinese(text, goal or outcome, knowledge.root_cause + outcome)
        counts.update(topics.chinese_phrases(text))
        if len(rare) * 10 > len(text):
            knowledge.language = "ja" if _KANA.search(rare) else "zh"
    knowledge.topic_keys = terms = topics.best(weighed)
    knowledge.topic = " / ".join(terms[:3])
    return counts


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
