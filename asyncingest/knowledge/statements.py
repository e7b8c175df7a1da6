"""Decide which field each cued sentence supports."""

import re
from collections import defaultdict
from functools import lru_cache

from asyncingest.knowledge import cues as cue
from asyncingest.knowledge import passages
from asyncingest.knowledge.conclusions import START, Found, conclude, last
from asyncingest.knowledge.records import Knowledge
from asyncingest.knowledge.scan import Scan, Span

# How many sentences each list holds. The first are kept, but of results the last.
_LISTS = {
    "symptoms": 3,
    "trigger_conditions": 2,
    "investigation_steps": 3,
    "attempted_solutions": 3,
    "failed_solutions": 3,
    "changes": 5,
    "validation_results": 3,
    "applicability": 2,
    "non_applicability": 2,
    "risks_side_effects": 2,
    "rollback": 2,
    "reusable_lessons": 2,
    "unresolved_questions": 2,
}
_SHORTEST = {"validation_results": 10, "symptoms": 10, "changes": 16, "investigation_steps": 36}
_HEADINGS = (b"# ", b"##", b"[assistant] #")
_TICKS = ("✅".encode(), "✓".encode(), "✔".encode())
_ADVICE = {
    cue.APPLIES: "applicability",
    cue.EXCLUDES: "non_applicability",
    cue.RISK: "risks_side_effects",
    cue.ROLLBACK: "rollback",
    cue.LESSON: "reusable_lessons",
}
_TITLES = {
    title.encode(): kind
    for kind, titles in {
        "changes": "change 修改如下 修改内容 改动如下 改动内容 改动",
        "fix": "fix solution workaround 修复 修復 解决 解決",
        "titled cause": "cause 根本原因 问题原因 問題原因 根因 原因",
        "symptoms": "problem bug symptom",
        "risks_side_effects": "risk",
        "rollback": "rollback",
    }.items()
    for title in titles.split()
}
# A title may follow marks and emoji, whose first bytes no Chinese character has.
_TITLE = re.compile(
    rb"(?i)(?:\[assistant\] )?(?>[-#* ]|[\xc2\xe2\xef\xf0][\x80-\xbf]+)*+"
    rb"(?:key |the |root |(?:here's )?what (?:I )?)?(%b)(?:e?s|d|%b)?"
    rb"(?: made| applied| implemented| summary)?(?:\**+(?::|%b)|\*\*|\s*$)"
    % (b"|".join(_TITLES), "方案|方法|办法|分析".encode(), "：".encode())
)
_SHELL = re.compile(
    rb"\s*```(?:bash|sh|shell|zsh|console)\n(?:#.*\n)*(?:\$ )?([^`\n]{4,240})\n *```"
)


@lru_cache(maxsize=4096)
def _kinds(cues: int) -> tuple[str, ...]:
    """Name the fields, or the steps towards one, that a sentence with these *cues* supports."""
    if cues & cue.CODE:
        if cues & cue.ERROR:
            return ("error",)
        return ("validation_results",) if cues & cue.PASSED and not cues & cue.FAILED else ()
    if cues & cue.PASSING and cues & (cue.CHECK | cue.COMMAND):
        cues |= cue.PASSED
    by_user, asks = cues & cue.USER, cues & cue.QUESTION
    fails = cues & cue.PROBLEM and not cues & (
        cue.FIX | cue.PASSED | (0 if by_user else cue.CHANGE)
    )
    in_vain = cues & cue.NO_HELP or (cues & cue.TRY and cues & cue.BUT and cues & cue.PROBLEM)
    rules: dict[str, object] = {
        "symptoms": by_user
        and cues & (cue.PROBLEM | cue.STILL)
        and not cues & (cue.FIX | cue.NO_HELP),
        "trigger_conditions": (by_user or not asks)
        and (cues & cue.REPRODUCE or (fails and cues & cue.WHEN))
        and not cues & (cue.TRY | cue.ROOT | (0 if by_user else cue.NOW)),
        "error": cues & cue.ERROR and not cues & cue.QUOTE,
        "question": asks and not cues & cue.OFFER,
    }
    if not asks:
        rules |= {
            "attempted_solutions": cues & cue.TRY and not (by_user and cues & cue.UNREAL),
            "failed_solutions": in_vain or (cues & cue.TRY and cues & cue.STILL),
            "setback": cues & (cue.STILL | cue.NO_HELP if by_user else cue.STILL)
            and (by_user or cues & cue.PROBLEM),
            "confirmation": by_user and cues & (cue.CONFIRMED | cue.FIX) and not fails,
            "failure": cues & cue.FAILED and not cues & (cue.FIX | cue.BECAUSE | cue.CAUSE),
            "validation_results": cues & (cue.PASSED | (cue.CONFIRMED if by_user else 0))
            and not cues & (cue.FAILED | cue.STILL),
            "unresolved_questions": cues & cue.OPEN,
            "root": cues & cue.ROOT,
            "cause": cues & cue.CAUSE,
            "fix": cues & cue.FIX and not in_vain and not cues & (cue.STILL | cue.ROLLBACK),
        }
    if not asks and not by_user:
        rules |= {field: cues & bit for bit, field in _ADVICE.items()}
        rules |= {
            "complaint": fails and not in_vain and not cues & (cue.CAUSE | cue.RISK | cue.UNREAL),
            "reason": fails and cues & cue.BECAUSE and not in_vain,
            "investigation_steps": cues & cue.LOOK,
            "changes": cues & cue.CHANGE and not in_vain and not cues & (cue.ROLLBACK | cue.CAUSE),
            "title": cues & (cue.TITLE | cue.CAUSE | cue.FIX | cue.MENDING),
            "state": cues & cue.NOW and not cues & cue.UNREAL,
            "mending": cues & cue.MENDING,
            "run": cues & cue.COMMAND,
            "recipe": cues & cue.VERIFY,
        }
    return tuple(kind for kind, holds in rules.items() if holds)


def add_statements(scan: Scan, knowledge: Knowledge) -> bool:
    """Fill in the fields that are sentences. Tell whether the last word on checks is a pass."""
    data = scan.data
    found: Found = defaultdict(list)
    for sentence in scan.sentences:
        if kinds := _kinds(sentence[0]):
            _, start, end = sentence
            if data.startswith(_HEADINGS, start):
                kinds = ("title",)
            if end - start < passages.NOT_A_SENTENCE:
                for kind in kinds:
                    found[kind].append(sentence)
    if "title" in found:
        _follow_titles(scan, found)
    if "question" in found:
        _keep_unanswered(scan, found)
    if ticked := [one for one in found.get("run", ()) if data.endswith(_TICKS, 0, one[2] - 1)]:
        found["validation_results"] = sorted(found["validation_results"] + ticked, key=START)
    for _, _, end in found.get("recipe", ())[:2]:
        if (shell := _SHELL.match(data, end)) and not knowledge.validation_commands:
            knowledge.validation_commands.append(shell[1].decode().strip())
    conclude(scan, found, knowledge)
    for field, sentences in found.items():
        if sentences and (most := _LISTS.get(field)):
            chosen = sentences[-most:] if field == "validation_results" else sentences
            setattr(knowledge, field, _excerpts(scan, chosen, most, field))
    if not knowledge.validation_results:
        return False
    return last(found, "failure", "setback") < last(found, "validation_results")


def _follow_titles(scan: Scan, found: Found) -> None:
    """Give what follows "Fix:" or "## Changes" to the field that the title names."""
    for sentence in found["title"][:12]:
        _, start, end = sentence
        if not (title := _TITLE.match(scan.data, start, end)):
            continue
        kind = _TITLES[title[1].lower()]
        if scan.data[title.end() : end].decode().strip("*:： \n"):
            added = [sentence]
        else:
            added = passages.items(scan, end, _LISTS.get(kind, 1)) or passages.following(scan, end)
        # An item may be listed already for cues of its own, with or without its bullet.
        covered = range(start, added[-1][2] if added else end)
        others = [one for one in found[kind] if one[1] not in covered]
        found[kind] = sorted(others + added, key=START)


def _keep_unanswered(scan: Scan, found: Found) -> None:
    """A question is open if the episode ends on it, with no word from the other side."""
    for sentence in found["question"][-2:]:
        cues, _, end = sentence
        if scan.data.find(b"\n[assistant] " if cues & cue.USER else b"\n[", end - 1) < 0:
            found["unresolved_questions"].append(sentence)


def _excerpts(scan: Scan, sentences: list[Span], most: int, field: str) -> list[str]:
    shortest = _SHORTEST.get(field, passages.TOO_SHORT)
    read = passages.text_of if field == "investigation_steps" else passages.detailed
    excerpts: list[str] = []
    told = ""
    for _, start, end in sentences[: 3 * most]:
        text = read(scan, start, end)
        if len(text.encode()) >= shortest and text not in told:
            excerpts.append(text)
            told += text
            if len(excerpts) == most:
                break
    return excerpts
