"""Settle an episode's symptoms, cause and solution, which depend on what was said later."""

from collections import defaultdict
from operator import itemgetter

from asyncingest.knowledge import cues as cue
from asyncingest.knowledge.passages import last_statement, text_of
from asyncingest.knowledge.records import Knowledge
from asyncingest.knowledge.scan import Scan, Span

Found = defaultdict[str, list[Span]]
"""Sentences in order, by the field or the step towards one that they support."""

START = itemgetter(1)

_OWN_WORDS = 1200  # Bytes. What comes later in a request is mostly pasted.
_REPLY = b"\n[assistant] "
_REPORTS = (b"Done", b"Fixed", b"Perfect! Now", b"Great! Now", b"All set")


def last(found: Found, *kinds: str) -> int:
    """Return where the last sentence of any of these *kinds* starts, or -1."""
    return max([found[kind][-1][1] for kind in kinds if found.get(kind)], default=-1)


def conclude(scan: Scan, found: Found, knowledge: Knowledge) -> None:
    """Set the cause and the solution, and correct the lists in *found* by them."""
    if symptoms := found.get("symptoms"):
        own = [(start - 8, min(end, start + _OWN_WORDS)) for start, end in scan.requests[:20]]
        symptoms[:] = [one for one in symptoms[:8] if any(a <= one[1] < b for a, b in own)]
    if not symptoms and "complaint" in found:
        # The assistant's talk of failure is mostly explanation, unless it is a note by itself.
        is_alone = not scan.requests and scan.data.count(_REPLY) < 2
        plain = [one for one in found["complaint"] if one[0] & cue.FAILED or is_alone]
        symptoms = found["symptoms"] = plain
    errors = found["error"] if knowledge.error_messages else []
    since = min([one[1] for one in (symptoms or [])[:1] + errors[:1]], default=0)
    for kind in ("titled cause", "root", "cause", "reason"):
        if kind in found and (cause := last_statement(scan, found[kind])):
            knowledge.root_cause, since = cause, since or found[kind][0][1]
            break
    if "state" in found and not found.get("changes"):
        found["changes"] = [one for one in found["state"][-3:] if _is_report(scan, one)]
    if "setback" in found:
        since = max(since, _record_setback(found))
    if since or errors or "fix" in found or "mending" in found:
        knowledge.final_solution = _solution(scan, found, since)
    elif "failed_solutions" not in found:
        found.pop("attempted_solutions", None)  # With nothing wrong, "try this" solves nothing.


def _is_report(scan: Scan, sentence: Span) -> bool:
    """Tell whether a "now it does this" is in a turn that reports finished work."""
    turn = scan.data.rfind(_REPLY, 0, sentence[2])
    return turn >= 0 and scan.data.startswith(_REPORTS, turn + len(_REPLY))


def _record_setback(found: Found) -> int:
    """List what was tried last before "it still fails" as failed, and drop the fixes until then."""
    setback = last(found, "setback")
    tries = found["fix"] + found["changes"] + found["attempted_solutions"]
    undone = sorted((one for one in tries if one[1] < setback), key=START)[-1:]
    for field in ("failed_solutions", "attempted_solutions"):
        found[field] = sorted(undone + found[field], key=START)
    found["fix"] = [one for one in found["fix"] if one[1] > setback]
    return setback


def _solution(scan: Scan, found: Found, since: int) -> str:
    """Return the last fix that is stated, or else the change or the advice that settled things."""
    fixes = found["fix"]
    if not since and not fixes and "mending" in found:
        since = found["mending"][0][1]
    return (
        # The user's "that fixed it" names no fix; the assistant's words for it are better.
        last_statement(scan, [one for one in fixes if not one[0] & cue.USER])
        or last_statement(scan, _main_change(scan, found["changes"], since))
        or _confirmed_advice(scan, found, since)
        or last_statement(scan, fixes)
    )


def _main_change(scan: Scan, changes: list[Span], since: int) -> list[Span]:
    """Return the first change of the last turn that reports any, if that is not before *since*."""
    if not changes:
        return []
    turn = max(scan.data.rfind(_REPLY, 0, changes[-1][2]), since)
    return [one for one in changes if one[1] >= turn and not one[0] & cue.MENDING][:1]


def _confirmed_advice(scan: Scan, found: Found, since: int) -> str:
    """Return what the user says has worked: the last suggestion, or else the reply's opening."""
    confirmation = last(found, "confirmation")
    if confirmation <= since or not (turn := scan.data.rfind(_REPLY, 0, confirmation) + 1):
        return ""
    advice = [one for one in found["attempted_solutions"] if turn <= one[1] < confirmation]
    return last_statement(scan, advice) or text_of(scan, turn, scan.data.find(b"\n[", turn))
