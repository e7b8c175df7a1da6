"""The gate that all text passes before it is stored: control-plane filter, then redaction."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from asyncingest.conversation import Message
from asyncingest.errors import UsageError
from asyncingest.privacy import control
from asyncingest.privacy import placeholders as p
from asyncingest.settings import Rules


@dataclass
class Tally:
    redactions: Counter[str] = field(default_factory=Counter)
    """By rule name."""
    dropped: Counter[str] = field(default_factory=Counter)
    """Messages, by class."""


_RULES = (
    ("private_key", r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*-----|\Z)", p.TOKEN),
    ("url_password", r"(?<=:)[^\s:/@<]+(?=@)", p.PASSWORD),
    ("repository", r"\bgit@[\w.-]+:[\w./-]+", p.REPOSITORY),
    ("openai", r"\bsk-[\w-]{16,}|\bAKIA[A-Z0-9]{16}", p.API_KEY),
    ("github", r"\bgh[pousr]_\w{16,}|(?<=Bearer )[\w.-]{12,}|(?<=token=)[^\s<]+", p.TOKEN),
    ("password_field", r"(?<=password=)[^\s<]+", p.PASSWORD),
    ("email", r"\b[\w.+-]+@[a-z][\w-]*(?:\.[\w-]+)+", p.EMAIL),
    ("private_host", r"\b(?:localhost|(?:10\.\d+|127\.\d+|192\.168)\.\d+\.\d+)", p.HOST),
    ("path", r"(?<![\w/.])(?:~|/home|/Users|/srv|/var|/opt|/tmp)/[\w./-]+", p.PATH),
)
_NO_RULES = Rules()


class Gate:
    def __init__(self, rules: Rules = _NO_RULES) -> None:
        user = [(name, pattern, p.TOKEN) for name, pattern in rules.patterns.items()]
        user += [("user_term", re.escape(term), p.TOKEN) for term in rules.terms]
        self._rules = []
        for name, pattern, placeholder in (*_RULES, *user):
            try:
                self._rules.append((name, re.compile(pattern), placeholder))
            except re.error:
                raise UsageError(f"The pattern `{name}` is not valid. Correct it.") from None

    def admit(self, messages: Sequence[Message], tally: Tally) -> list[Message]:
        kept = []
        for m in messages:
            text, kind = (m.text, "") if m.continued else control.judge(m.role, m.text.strip())
            if text:
                kept.append(Message(m.role, self.redact(text, tally), m.line, m.time, m.continued))
            elif kind:
                tally.dropped[kind] += 1
        return kept

    def redact(self, text: str, tally: Tally | None = None) -> str:
        for name, pattern, placeholder in self._rules:
            text, count = pattern.subn(placeholder, text)
            if count and tally:
                tally.redactions[name] += count
        return text
