"""Settle an episode's symptoms, cause and solution, which depend on what was said later."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter

from asyncingest.knowledge import cues as cue
from asyncingest.knowledge import replies, shapes
from asyncingest.knowledge.passages import last_statement, text_of
from asyncingest.knowledge.records import Knowledge
from asyncingest.knowledge.replies import REPLY
from asyncingest.knowledge.scan import Scan, Span

Found = defaultdict[str, list[Span]]
"""Sentences in order, by the field or the step towards one that they support."""

START = itemgetter(1)

_OWN_WORDS = 1200  # Bytes. What comes later in a request is mostly pasted.
_AT_ONCE = 300  # Bytes: what a person types before anything else.
_FEWEST = 12  # Bytes.
_CAUSES = ("titled cause", "root", "cause", "reason")
_CLAIMS = (*_CAUSES, "fix")
_SIGNS = (*_CLAIMS, "state", "setback", "mending", "attempted_solutions")
_REPORTS = (b"Done", b"Fixed", b"Perfect! Now", b"Great! Now", b"All set")


def last(found: Found, *kinds: str) -> int:
    """Return where the last sentence of any of these *kinds* starts, or -1."""
    return max([found[kind][-1][1] for kind in kinds if found.get(kind)], default=-1)


def conclude(scan: Scan, found: Found, knowledge: Knowledge) -> None:
    """Set the cause and the solution, and correct the lists in *found* by them."""
    reported = since = _problem(scan, found, knowledge)
    if not since and (request := _short_request(scan)):
        if not found.keys().isdisjoint(_CLAIMS) and shapes.is_theory(request):
            return
        reported = 0 if shapes.is_task(request) else scan.requests[0][0]
    if not reported and found.keys().isdisjoint(_SIGNS):
        return
    if "confirmation" in found:
        _drop_pasted_claims(scan, found)
    is_fault = bool(since or knowledge.error_messages or found.get("confirmation"))
    # A cause that was named before the user's "it still fails" was a wrong guess.
    refuted = _last_setback(found) if "setback" in found else 0
    for kind in _CAUSES:
        causes = kind in found and [one for one in found[kind] if one[1] >= refuted]
        if causes and (cause := last_statement(scan, causes)):
            knowledge.root_cause, since = cause, since or causes[0][1]
            break
    if "state" in found and not found.get("changes"):
        found["changes"] = [one for one in found["state"][-3:] if _is_report(scan, one)]
    if "setback" in found:
        since = max(since, _record_setback(found))
    is_stated = bool(since or found.get("fix") or "mending" in found)
    solutions = _solutions(scan, found, since or reported) if is_stated or reported else ()
    for sentences, is_sure in solutions:
        if sentences and (solution := last_statement(scan, sentences)):
            if reported and not knowledge.root_cause:
                start, end = max(reported, refuted), sentences[-1][1]
                knowledge.root_cause = replies.explanation(scan, start, end, is_fault=is_fault)
            # Where no words say "problem" or "fix", only an explanation shows that there was one.
            if (is_stated and is_sure) or knowledge.root_cause:
                knowledge.final_solution = solution
                return
    if not is_stated and not found.get("failed_solutions"):
        found.pop("attempted_solutions", None)  # With nothing wrong, "try this" solves nothing.


def _problem(scan: Scan, found: Found, knowledge: Knowledge) -> int:
    """Settle the symptoms. Return where the first of them or of the errors starts, or 0."""
    if symptoms := found.get("symptoms"):
        own = [(start - 8, min(end, start + _OWN_WORDS)) for start, end in scan.requests[:20]]
        symptoms[:] = [one for one in symptoms[:8] if any(a <= one[1] < b for a, b in own)]
    if not symptoms and "complaint" in found:
        # The assistant's talk of failure is mostly explanation, unless it is a note by itself.
        is_alone = not scan.requests and scan.data.count(REPLY) < 2
        plain = [one for one in found["complaint"] if one[0] & cue.FAILED or is_alone]
        symptoms = found["symptoms"] = plain
    if not symptoms and not knowledge.error_messages:
        return 0
    errors = found["error"] if knowledge.error_messages else []
    return min([one[1] for one in (symptoms or [])[:1] + errors[:1]], default=0)


def _drop_pasted_claims(scan: Scan, found: Found) -> None:
    """A user says at once that something worked. Further down, "Fixed" is in a pasted text."""
    for kind in ("confirmation", "fix"):
        found[kind] = [
            (cues, start, end)
            for cues, start, end in found[kind]
            if not cues & cue.USER or b"[user] " in scan.data[max(start - _AT_ONCE, 0) : end]
        ]


def _last_setback(found: Found) -> int:
    return max([start for cues, start, _ in found["setback"] if cues & cue.USER], default=0)


def _short_request(scan: Scan) -> str:
    """Return the first request, unless it is too short or long to be judged by its form."""
    start, end = scan.requests[0] if scan.requests else (0, 0)
    return scan.data[start:end].decode().strip() if _FEWEST < end - start < _AT_ONCE else ""


def _is_report(scan: Scan, sentence: Span) -> bool:
    """Tell whether a "now it does this" is in a turn that reports finished work."""
    turn = scan.data.rfind(REPLY, 0, sentence[2])
    return turn >= 0 and scan.data.startswith(_REPORTS, turn + len(REPLY))


def _record_setback(found: Found) -> int:
    """List what was tried last before "it still fails" as failed, and drop the fixes until then."""
    setback = last(found, "setback")
    tries = found["fix"] + found["changes"] + found["attempted_solutions"]
    undone = sorted((one for one in tries if one[1] < setback), key=START)[-1:]
    for field in ("failed_solutions", "attempted_solutions"):
        found[field] = sorted(undone + found[field], key=START)
    found["fix"] = [one for one in found["fix"] if one[1] > setback]
    return setback


def _solutions(scan: Scan, found: Found, since: int) -> Iterator[tuple[list[Span], bool]]:
    """Yield what may be the solution, best first, and whether its own words say that it is."""
    fixes = list(_without_asides(scan, found["fix"][-4:]))
    if not since and not fixes and "mending" in found:
        since = found["mending"][0][1]
    # The user's "that fixed it" names no fix; the assistant's words for it are better.
    yield [one for one in fixes if not one[0] & cue.USER], True
    if (since or fixes) and not _is_left_open(scan, found):
        change = _main_change(scan, found["changes"], since)
        remedy = replies.remedy(scan, since) if since else []
        confirmation = last(found, "confirmation")
        is_confirmed = bool(remedy) and confirmation > remedy[0][1]
        if remedy and change and remedy[0][1] < change[0][1]:
            yield remedy, is_confirmed
        yield change, True
        yield remedy, is_confirmed
        yield _confirmed_advice(scan, found, since, confirmation), True
        yield fixes, True


def _is_left_open(scan: Scan, found: Found) -> bool:
    """After "I could not reproduce it", an unchecked change or piece of advice is only a try."""
    if "unresolved_questions" not in found or "validation_results" in found:
        return False
    turn = scan.data.rfind(REPLY)
    return any(
        cues & cue.OPEN and start >= turn for cues, start, _ in found["unresolved_questions"]
    )


def _without_asides(scan: Scan, sentences: list[Span]) -> Iterator[Span]:
    return (one for one in sentences if not shapes.is_aside(text_of(scan, one[1], one[2])))


def _main_change(scan: Scan, changes: list[Span], since: int) -> list[Span]:
    """Return the first change of the last turn that reports any, if that is not before *since*."""
    if not changes:
        return []
    turn = max(scan.data.rfind(REPLY, 0, changes[-1][2]), since)
    made = [one for one in changes if one[1] >= turn and not one[0] & cue.MENDING]
    return list(islice(_without_asides(scan, made[:3]), 1))


def _confirmed_advice(scan: Scan, found: Found, since: int, confirmation: int) -> list[Span]:
    """Return what the user says has worked: the last suggestion, or else the reply's opening."""
    if confirmation <= since or not (turn := scan.data.rfind(REPLY, 0, confirmation) + 1):
        return []
    advice = [one for one in found["attempted_solutions"] if turn <= one[1] < confirmation]
    return advice or [(0, turn, scan.data.find(b"\n[", turn))]
