"""The gate that all text passes before it is stored: control-plane filter, then redaction."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress

from msgspec.structs import replace

from asyncingest.conversation import Message, Role
from asyncingest.privacy import control
from asyncingest.privacy.placeholders import TOKEN
from asyncingest.privacy.rules import paths
from asyncingest.privacy.scanner import Finding, shared_scanner
from asyncingest.privacy.user_rules import UserRules
from asyncingest.settings import Rules

Findings = Iterable[Finding | None]

_NO_RULES = Rules()
_MOST_ROUNDS = 12


@dataclass
class Tally:
    redactions: Counter[str] = field(default_factory=Counter)
    """By rule name."""
    dropped: Counter[str] = field(default_factory=Counter)
    """Whole messages, by class."""


class Gate:
    """Safe to share between threads.

    :raises UsageError: naming a user's pattern that is invalid or matches the empty string
    """

    def __init__(self, rules: Rules = _NO_RULES) -> None:
        self._user = UserRules(rules)
        self._scanner = shared_scanner()

    def admit(self, messages: Sequence[Message], tally: Tally) -> list[Message]:
        """Return the conversation among *messages*, redacted. A second pass changes nothing.

        Each message is treated on its own. One that needs no change is returned as it is, and one
        that is `continued` is only redacted.
        """
        admitted = list(messages)
        given = [message.text for message in messages]
        texts = list(map(str.strip, given))
        if texts != given:
            for index, message in enumerate(messages):
                if message.continued:
                    texts[index] = message.text
                elif texts[index] is not message.text:
                    admitted[index] = replace(message, text=texts[index])
        suspects: Iterable[tuple[int, Findings]] = self._scanner.suspects(texts)
        if self._user.removes:
            suspects = (dict.fromkeys(range(len(texts)), ()) | dict(suspects)).items()
        for index, findings in suspects:
            message, text = admitted[index], texts[index]
            role = None if message.continued else message.role
            if (cleaned := self._cleaned(text, role, findings, tally)) is not text:
                texts[index], admitted[index] = cleaned, replace(message, text=cleaned)
        return admitted if all(texts) else list(compress(admitted, texts))

    def redact(self, text: str, tally: Tally | None = None) -> str:
        """Return *text* with placeholders for what is private. A second pass changes nothing."""
        return self._cleaned(text, None, self._scanner.findings(text), tally or Tally())

    def _cleaned(self, text: str, role: Role | None, scanned: Findings, tally: Tally) -> str:
        """Go round until nothing changes, as a placeholder alters its neighbours' context.

        Without a *role* the text is only redacted.
        """
        plain_paths = 0
        # Allowed values and injected blocks must be seen as they are.
        if not self._user.allows and not (role == "user" and "</" in text):
            text, plain_paths = paths.replace_plain(text)
            scanned = self._scanner.findings(text) if plain_paths else scanned
        rounds = 0
        while True:
            findings = []
            words, unjudged = text, role
            for finding in scanned:
                if finding:
                    findings.append(finding)
                elif unjudged:
                    words, dropped_as = control.judge(unjudged, text)
                    unjudged = None
                    if not words:
                        tally.dropped[dropped_as] += 1
                        return ""
                    if dropped_as:
                        break
            else:
                if self._user.removes:
                    findings += self._user.outside_placeholders(text)
                if findings and (findings := self._user.without_allowed(text, findings)):
                    rounds += 1
                    if rounds > _MOST_ROUNDS:
                        findings = _widened(text, findings, rounds)
                    words = _replaced(text, findings, tally)
                if words == text:
                    if plain_paths:
                        tally.redactions[paths.NAME] += plain_paths
                    return text
            text = words.strip() if role else words
            scanned = self._scanner.findings(text)


def _widened(text: str, findings: list[Finding], rounds: int) -> list[Finding]:
    """Each replacement uncovers the next. To stay linear take their lines, and at last the text."""
    if rounds > 2 * _MOST_ROUNDS:
        return [((0, len(text), TOKEN), findings[0][1])]
    lines: list[Finding] = []
    last = 0
    for (start, end, _), name in sorted(findings):
        if end > last:
            first = text.rfind("\n", 0, start) + 1
            last = text.find("\n", end) % (len(text) + 1)
            lines.append(((first, last, TOKEN), name))
    return lines


def _replaced(text: str, findings: list[Finding], tally: Tally) -> str:
    """Put one placeholder for each group of findings that overlap: that of the first and widest."""
    pieces = []
    done = 0
    for (start, end, placeholder), name in sorted(findings, key=lambda f: (f[0][0], -f[0][1])):
        if start >= done and start < end:
            pieces += [text[done:start], placeholder]
            tally.redactions[name] += 1
            done = end
        elif start < done:
            done = max(done, end)
    return "".join([*pieces, text[done:]])
