"""The gate that all text passes before it is stored: control-plane filter, then redaction."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count

from msgspec.structs import replace

from asyncingest.conversation import Message
from asyncingest.privacy import control
from asyncingest.privacy.placeholders import TOKEN
from asyncingest.privacy.scanner import Finding, shared_scanner
from asyncingest.privacy.user_rules import UserRules
from asyncingest.settings import Rules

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
        texts = [m.text if m.continued else m.text.strip() for m in messages]
        for index, findings in self._suspects(texts):
            texts[index] = self._admitted(messages[index], texts[index], findings, tally)
        return [
            message if text is message.text else replace(message, text=text)
            for message, text in zip(messages, texts, strict=True)
            if text
        ]

    def redact(self, text: str, tally: Tally | None = None) -> str:
        """Return *text* with placeholders for what is private. A second pass changes nothing."""
        return self._redacted(text, self._scanner.findings(text), tally or Tally())

    def _suspects(self, texts: list[str]) -> Iterable[tuple[int, Iterable[Finding]]]:
        suspects = self._scanner.suspects(texts)
        if not self._user.removes:
            return suspects
        return (dict.fromkeys(range(len(texts)), ()) | dict(suspects)).items()

    def _admitted(
        self, message: Message, text: str, findings: Iterable[Finding], tally: Tally
    ) -> str:
        if message.continued:
            return self._redacted(text, findings, tally)
        # Redaction can bring a marker within the judged length, so what it changed is judged again.
        settled = False
        while True:
            words, dropped_as = control.judge(message.role, text)
            if not words:
                tally.dropped.update([dropped_as] if dropped_as else [])
                return ""
            if dropped_as:
                findings = self._scanner.findings(words)
            elif settled:
                return text
            text, settled = self._redacted(words, findings, tally), True
            if text is words:
                return text

    def _redacted(self, text: str, built_in: Iterable[Finding], tally: Tally) -> str:
        """Replace until nothing is found, as a placeholder changes its neighbours' context."""
        for round_number in count():
            findings = list(built_in)
            if self._user.removes:
                findings += self._user.outside_placeholders(text)
            if not findings or not (findings := self._user.without_allowed(text, findings)):
                break
            if round_number >= _MOST_ROUNDS:
                # Each replacement uncovers the next. Take them all at once, to stay linear.
                findings.append(((min(findings)[0][0], len(text), TOKEN), findings[0][1]))
            replaced = _replaced(text, findings, tally)
            if replaced == text:
                break
            text = replaced
            built_in = self._scanner.findings(text)
        return text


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
