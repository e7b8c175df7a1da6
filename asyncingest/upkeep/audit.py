"""Check what a ledger holds against today's rules, without changing or quoting any of it."""

import re
from collections.abc import Iterator
from itertools import chain, groupby
from operator import attrgetter

import msgspec

from asyncingest.conversation import Message
from asyncingest.knowledge.describe import describe
from asyncingest.knowledge.episodes import messages_of
from asyncingest.knowledge.records import Episode, Knowledge
from asyncingest.ledger import files
from asyncingest.ledger.damage import read_set_aside
from asyncingest.ledger.reader import Ledger
from asyncingest.ledger.records import Candidate
from asyncingest.privacy.gate import Gate, Tally
from asyncingest.settings import Settings

_HASH = re.compile("[0-9a-f]{64}")


class Finding(msgspec.Struct, omit_defaults=True):
    file: str
    rules: list[str]
    """The redaction rules and control-plane classes that match."""
    field: str = ""
    source_key: str = ""
    candidate_id: str = ""
    line: int = 0


class Audit(msgspec.Struct):
    candidates: int
    findings: list[Finding]


def audit(settings: Settings) -> Audit:
    gate, result = Gate(settings.privacy), Audit(0, [])
    with Ledger.open(settings.ledger_dir) as ledger:
        for _, group in groupby(ledger.candidates(), attrgetter("source_key")):
            candidates = list(group)
            result.candidates += len(candidates)
            result.findings += _in_text(candidates, gate)
            result.findings += (found for each in candidates for found in _in_fields(each, gate))
        for source in ledger.sources():
            if rules := _matching(source.error, gate):
                result.findings.append(Finding(files.MANIFEST, rules, "error", source.source_key))
        lines = [
            (d.file, d.line, d.content.decode(errors="replace")) for d in ledger.damage.values()
        ]
    set_aside = enumerate(read_set_aside(settings.ledger_dir), 1)
    lines += [(files.DAMAGED, number, row.content) for number, row in set_aside]
    for name, number, content in lines:
        if rules := _matching(content, gate):
            result.findings.append(Finding(name, rules, line=number))
    return result


def _in_text(candidates: list[Candidate], gate: Gate) -> Iterator[Finding]:
    # With its position for its lines, each episode's messages can be traced back to it.
    episodes = [
        Episode(c.episode, c.text, (position, position), continued=c.continued)
        for position, c in enumerate(candidates)
    ]
    for position, messages in groupby(messages_of(episodes), attrgetter("line")):
        tally, candidate = Tally(), candidates[position]
        gate.admit(list(messages), tally)
        if rules := sorted(tally.redactions + tally.dropped):
            yield _finding(candidate, "text", rules)


def _in_fields(candidate: Candidate, gate: Gate) -> Iterator[Finding]:
    foreign = {field: _foreign(candidate, field) for field in Knowledge.__struct_fields__}
    # Nearly all are clean, which one pass over them together shows soonest.
    together = [Message("user", text, continued=True) for text in chain(*foreign.values())]
    if gate.admit(together, Tally()) == together:
        return
    for field, texts in foreign.items():
        rules = sorted({rule for text in texts for rule in _matching(text, gate)})
        if rules and getattr(candidate, field) != getattr(describe(candidate.text)[0], field):
            yield _finding(candidate, field, rules)


def _foreign(candidate: Candidate, field: str) -> list[str]:
    """An excerpt adds nothing to the text, though out of its context it may match a rule."""
    value = getattr(candidate, field)
    if isinstance(value, str):
        return (
            []
            if value in candidate.text or (field == "fingerprint" and _HASH.fullmatch(value))
            else [value]
        )
    return [text for text in value if text not in candidate.text] if type(value) is list else []


def _matching(text: str, gate: Gate) -> list[str]:
    tally = Tally()
    return sorted(tally.redactions) if text and gate.redact(text, tally) != text else []


def _finding(candidate: Candidate, field: str, rules: list[str]) -> Finding:
    return Finding(files.CANDIDATES, rules, field, candidate.source_key, candidate.candidate_id)
