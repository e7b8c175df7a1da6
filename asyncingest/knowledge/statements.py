"""Decide which field each cued sentence supports."""

import re
from collections import defaultdict
from functools import lru_cache
from operator import itemgetter

from asyncingest.knowledge import cues as cue
from asyncingest.knowledge.excerpts import clip
from asyncingest.knowledge.records import Knowledge
from asyncingest.knowledge.scan import Scan, Span

Found = defaultdict[str, list[Span]]

_NEWLINE = ord("\n")
_START = itemgetter(1)
_LONGEST = 240
_NOT_A_SENTENCE = 1000  # Bytes. Beyond this it is minified code or data.
_TOO_SHORT = 24  # Bytes. "Fixed it!" says nothing without what follows.
_OWN_WORDS = 1200  # Bytes. What comes later in a request is mostly pasted.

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
_PLANS = (b"Let me", b"Let's", b"Now let", b"I'll")
_ADVICE = {
    cue.APPLIES: "applicability",
    cue.EXCLUDES: "non_applicability",
    cue.RISK: "risks_side_effects",
    cue.ROLLBACK: "rollback",
    cue.LESSON: "reusable_lessons",
}
_TITLES = {
    b"change": "changes",
    b"fix": "fix",
    b"solution": "fix",
    b"workaround": "fix",
    b"cause": "root",
    b"problem": "complaint",
    b"symptom": "complaint",
    b"risk": "risks_side_effects",
    b"rollback": "rollback",
}
_TITLE = re.compile(
    rb"(?i)(?:\[assistant\] )?[-#* ]*+(?:key |the |summary of |root |(?:here's )?what (?:I )?)?"
    rb"(%b)(?:e?s|d)?(?: made| applied)?(?:\**+:|\*\*|\s*$)" % b"|".join(_TITLES)
)
_LEAD = re.compile(rb"(?:\[(?:user|assistant)\] )?\s*+(?:(?:[-*+>]|#++|\d++[.)]) +)*+")
_LOOKS_BACK = re.compile(
    r"(?:That|This) (?:\w+ed|fixes|resolves|solves|did|is why|explains)\b|这就"
)
_LABELLED = re.compile(r"(?:[:：是]| by | is ).{4}")
_NEXT = re.compile(
    rb"\s*+(?:```(?s:.{,600}?)```\s*+)?(?:(?:[-*]|\d+\.) +)?(?![\[#`]``|\[[ua]|#)(?=\S)"
)
_ITEM = re.compile(rb"\n*+(?: .*+\n++){,20}?(?:[-*]|\d+\.) +(.+)\n")
_ANNOUNCES = re.compile(r"(?i)(?:issue|problem|bug|cause|culprit|found it|了)[.!:。！：*]*$")
_SHELL = re.compile(
    rb"\s*```(?:bash|sh|shell|zsh|console)\n(?:#.*\n)*(?:\$ )?([^`\n]{4,240})\n *```"
)


@lru_cache(maxsize=4096)
def _kinds(cues: int) -> tuple[str, ...]:
    """Name the fields, or the steps towards one, that a sentence with these *cues* supports."""
    if cues & cue.CODE:
        return ("validation_results",) if cues & cue.PASSED and not cues & cue.FAILED else ()
    if cues & cue.PASSING and cues & (cue.CHECK | cue.COMMAND):
        cues |= cue.PASSED
    by_user, asks = cues & cue.USER, cues & cue.QUESTION
    fails = cues & cue.PROBLEM and not cues & (
        cue.FIX | cue.PASSED | (0 if by_user else cue.CHANGE)
    )
    in_vain = cues & cue.NO_HELP or (cues & cue.TRY and cues & cue.BUT and cues & cue.PROBLEM)
    rules: dict[str, object] = {
        "symptoms": by_user and cues & cue.PROBLEM and not cues & (cue.FIX | cue.NO_HELP),
        "trigger_conditions": (by_user or not asks)
        and (cues & cue.REPRODUCE or (fails and cues & cue.WHEN))
        and not cues & (cue.TRY | cue.ROOT),
        "question": asks and not cues & cue.OFFER,
    }
    if not asks:
        rules |= {
            "attempted_solutions": cues & cue.TRY and not (by_user and cues & cue.UNREAL),
            "failed_solutions": in_vain or (cues & cue.TRY and cues & cue.STILL),
            "setback": cues & cue.STILL or (cues & cue.NO_HELP and by_user),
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
            "title": cues & (cue.TITLE | cue.CAUSE),
            "recipe": cues & cue.VERIFY,
        }
    return tuple(kind for kind, holds in rules.items() if holds)


def add_statements(scan: Scan, knowledge: Knowledge) -> bool:
    """Fill in the fields that are sentences. Tell whether the last word on checks is a pass."""
    found: Found = defaultdict(list)
    for sentence in scan.sentences:
        for kind in _kinds(sentence[0]):
            if sentence[2] - sentence[1] < _NOT_A_SENTENCE:
                found[kind].append(sentence)
    if not found:
        return False
    if "title" in found:
        _follow_titles(scan, found)
    if "question" in found:
        _keep_unanswered(scan, found)
    for _, _, end in found.get("recipe", ())[:2]:
        if (shell := _SHELL.match(scan.data, end)) and not knowledge.validation_commands:
            knowledge.validation_commands.append(shell[1].decode().strip())
    _conclude(scan, found, knowledge)
    for field, sentences in found.items():
        if sentences and (most := _LISTS.get(field)):
            chosen = sentences[-most:] if field == "validation_results" else sentences
            setattr(knowledge, field, _excerpts(scan, chosen, most, field))
    results = found.get("validation_results")
    return bool(results) and _last(found, "failure", "setback") < _last(found, "validation_results")


def _last(found: Found, *kinds: str) -> int:
    return max([found[kind][-1][1] for kind in kinds if found.get(kind)], default=-1)


def _conclude(scan: Scan, found: Found, knowledge: Knowledge) -> None:
    """Settle the symptoms, the cause and the solution, which depend on what came later."""
    if symptoms := found.get("symptoms"):
        own = [(start - 8, min(end, start + _OWN_WORDS)) for start, end in scan.requests[:20]]
        symptoms[:] = [one for one in symptoms[:8] if any(a <= one[1] < b for a, b in own)]
    since = symptoms[0][1] if symptoms else 0
    for kind in ("root", "cause", "reason"):
        if kind in found and (cause := _last_statement(scan, found[kind])):
            knowledge.root_cause, since = cause, since or found[kind][0][1]
            break
    remedies = found.get("fix", [])
    if not symptoms and "complaint" in found and (since or remedies or "failure" in found):
        symptoms = found["symptoms"] = found["complaint"][:2]
    if "setback" in found:
        setback = _last(found, "setback")
        tries = remedies + found["changes"] + found["attempted_solutions"]
        undone = sorted((one for one in tries if one[1] < setback), key=_START)[-1:]
        for field in ("failed_solutions", "attempted_solutions"):
            found[field] = sorted(undone + found[field], key=_START)
        remedies, since = [one for one in remedies if one[1] > setback], max(since, setback)
    # The user's "that fixed it" names no fix; the assistant's words for it are better.
    solution = remedies and _last_statement(scan, [r for r in remedies if not r[0] & cue.USER])
    if not solution and (remedies or symptoms or knowledge.root_cause or knowledge.error_messages):
        solution = _last_statement(scan, _main_change(scan, found, since) or remedies)
    if not solution and (confirmed := _last(found, "confirmation")) > since:
        solution = _advice_before(scan, found, confirmed)
    knowledge.final_solution = solution or ""


def _advice_before(scan: Scan, found: Found, confirmation: int) -> str:
    """Return what the user says has worked: the last suggestion, or else the reply's opening."""
    turn = scan.data.rfind(b"\n[assistant] ", 0, confirmation) + 1
    if not turn:
        return ""
    advice = [one for one in found["attempted_solutions"] if turn <= one[1] < confirmation]
    return _last_statement(scan, advice) or _text(scan, turn, scan.data.find(b"\n[", turn))


def _main_change(scan: Scan, found: Found, since: int) -> list[Span]:
    """Return the first change of the last turn that reports any, if that is not before *since*."""
    if not (changes := found.get("changes")):
        return []
    turn = max(scan.data.rfind(b"\n[assistant] ", 0, changes[-1][2]), since)
    return [one for one in changes if one[1] >= turn][:1]


def _follow_titles(scan: Scan, found: Found) -> None:
    """Give what follows "Fix:" or "## Changes" to the field that the title names."""
    data = scan.data
    for cues, start, end in found["title"][:8]:
        if not (title := _TITLE.match(data, start, end)):
            continue
        kind = _TITLES[title[1].lower()]
        if data[title.end() : end].strip(b"*: \n"):
            added = [(cues, start, end)]
        else:
            added = []
            while len(added) < _LISTS.get(kind, 1) and (item := _ITEM.match(data, end)):
                added.append((0, *item.span(1)))
                end = item.end()
            added = added or _following(scan, end)
        # An item may be listed already for cues of its own, with or without its bullet.
        last = added[-1][2] if added else end
        others = [one for one in found[kind] if not start <= one[1] < last]
        found[kind] = sorted(others + added, key=_START)


def _keep_unanswered(scan: Scan, found: Found) -> None:
    """A question is open if the episode ends on it, with no word from the other side."""
    data = scan.data
    for sentence in found["question"][-2:]:
        cues, start, end = sentence
        by_user = cues & cue.USER
        if data.find(b"\n[assistant] " if by_user else b"\n[", end - 1) < 0 and end - start > 24:
            found["unresolved_questions"].append(sentence)


def _following(scan: Scan, position: int) -> list[Span]:
    """Return the next sentence of the same turn, if there is one."""
    if not (gap := _NEXT.match(scan.data, position)):
        return []
    end = scan.stops.find(_NEWLINE, gap.end()) + 1
    return [(0, gap.end(), end)] if end - gap.end() < _NOT_A_SENTENCE else []


def _text(scan: Scan, start: int, end: int) -> str:
    lead = _LEAD.match(scan.data, start, end)
    text = scan.data[lead.end() if lead else start : end].decode().rstrip()
    return clip(text, _LONGEST) if len(text) > _LONGEST else text


def _last_statement(scan: Scan, sentences: list[Span]) -> str:
    """Return the last of *sentences* that says something, with the neighbour that it leans on."""
    data = scan.data
    for _, start, end in sentences[:-4:-1]:
        text = _text(scan, start, end)
        if _LOOKS_BACK.match(text) and start > 1 and data[start - 1] != _NEWLINE:
            earlier = scan.stops.rfind(_NEWLINE, 0, start - 1) + 1
            return _text(scan, earlier if end - earlier < 2 * _LONGEST else start, end)
        is_empty = len(text.encode()) < _TOO_SHORT or (len(text) < 50 and _ANNOUNCES.search(text))
        if is_empty or text[-1] in ":：":
            following = _following(scan, end)
            if following and not data.startswith(_PLANS, following[0][1]):
                return _text(scan, start, following[0][2])
        if not is_empty or _LABELLED.search(text):
            return text
    return ""


def _excerpts(scan: Scan, sentences: list[Span], most: int, field: str) -> list[str]:
    shortest = _SHORTEST.get(field, _TOO_SHORT)
    excerpts: list[str] = []
    for _, start, end in sentences[: 3 * most]:
        text = _text(scan, start, end)
        if len(text.encode()) >= shortest and text not in excerpts:
            excerpts.append(text)
            if len(excerpts) == most:
                break
    return excerpts
