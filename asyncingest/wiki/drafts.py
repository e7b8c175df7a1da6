"""The pages that `promote` writes: a snapshot of episodes, and a note that cites snapshots."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain

import msgspec

from asyncingest.conversation import Message
from asyncingest.errors import IngestError
from asyncingest.keys import digest
from asyncingest.knowledge.describe import describe
from asyncingest.knowledge.episodes import cut, messages_of
from asyncingest.knowledge.excerpts import clip
from asyncingest.knowledge.records import Episode, Knowledge
from asyncingest.ledger.records import Candidate
from asyncingest.privacy.gate import Gate, Tally
from asyncingest.wiki import markup
from asyncingest.wiki.pages import EPISODES_FIELD

_TITLE_LENGTH = 80
_SECTIONS = {
    "Problem": ("user_goal", "symptoms"),
    "Errors": ("error_messages",),
    "What did not work": ("failed_solutions",),
    "Cause": ("root_cause",),
    "Fix": ("final_solution", "changes"),
    "Checks": ("validation_commands", "validation_results"),
    "Risks": ("risks_side_effects", "rollback"),
    "Lessons": ("reusable_lessons",),
    "Open questions": ("unresolved_questions",),
}
_VERBATIM = ("error_messages", "validation_commands")


class Excerpt(msgspec.Struct):
    """Episodes of one session, after today's gate."""

    key: str
    episode_keys: list[str]
    tool: str
    day: str
    messages: list[Message]
    findings: list[Knowledge]

    @classmethod
    def of(cls, candidates: Sequence[Candidate], gate: Gate) -> "Excerpt":
        episodes = [Episode(c.episode, c.text, c.lines, continued=c.continued) for c in candidates]
        messages = gate.admit(messages_of(episodes), Tally())
        if not messages:
            raise IngestError("Today's rules leave nothing of that episode. Choose another.")
        # The stored fields may repeat what a newer rule removes, so they are derived again.
        findings = [describe(episode.text)[0] for episode in cut(messages)]
        keys = [candidate.episode_key or candidate.candidate_id for candidate in candidates]
        first = candidates[0]
        key = keys[0] if len(keys) == 1 else digest(*keys)
        return cls(key, keys, first.tool, first.created_at[:10], messages, findings)

    @property
    def url(self) -> str:
        return (
            f"urn:asyncingest:{'episode' if len(self.episode_keys) == 1 else 'session'}:{self.key}"
        )

    @property
    def gist(self) -> Knowledge:
        return max(self.findings, key=lambda found: len(found.evidence))

    @property
    def title(self) -> str:
        goal = self.gist.user_goal or self.gist.summary or self.messages[0].text
        sentence = re.split(
            r"(?<=.{20}[.?!]) |(?<=.{8}[。？！])", " ".join(goal.split()), maxsplit=1
        )
        return clip(sentence[0], _TITLE_LENGTH).rstrip(".:。：")

    @property
    def stem(self) -> str:
        """A few of its terms, as a file name may hold them on any system."""
        words = re.findall("[a-z0-9]+", " ".join(self.gist.topic_keys).lower())
        return "-".join(word[:20] for word in list(dict.fromkeys(words))[:4]) or "episode"

    @property
    def tags(self) -> list[str]:
        return [markup.label(term) for term in self.gist.topic_keys[:5]]


def snapshot(excerpt: Excerpt, captured_at: datetime) -> str:
    fields = {
        "title": markup.label(excerpt.title),
        "capturedAt": captured_at,
        "sourceType": "session",
        "sourceUrl": excerpt.url,
        "immutable": True,
        "tags": excerpt.tags,
        "description": markup.label(excerpt.gist.summary or excerpt.title),
        EPISODES_FIELD: excerpt.episode_keys,
    }
    origin = ", ".join(filter(None, (excerpt.tool, excerpt.day)))
    blocks = [f"A redacted excerpt of a session ({markup.inline(origin)})."]
    for message in excerpt.messages:
        blocks += [f"## {message.role.title()}", markup.fenced(message.text)]
    return markup.page(fields, blocks)


def note(excerpts: dict[str, Excerpt], drafted_at: datetime) -> str:
    """Draft a note on *excerpts*, which are keyed by the slugs of their snapshots."""
    first = next(iter(excerpts.values()))
    fields = {
        "title": markup.label(first.title),
        "timestamp": drafted_at,
        "kind": "concept" if len(excerpts) == 1 else "synthesis",
        "status": "provisional",
        "sources": list(excerpts),
        "tags": first.tags,
        "description": markup.label(first.gist.summary or first.title),
    }
    blocks = ["A draft. Check it against its sources, then set its status to `active`."]
    findings = [found for excerpt in excerpts.values() for found in excerpt.findings]
    for heading, names in _SECTIONS.items():
        if section := list(_section(findings, names)):
            blocks += [f"## {heading}", *section]
    sources = (f"- `{slug}`: {markup.inline(excerpt.title)}" for slug, excerpt in excerpts.items())
    return markup.page(fields, [*blocks, "## Sources", "\n".join(sources)])


def _section(findings: list[Knowledge], names: Sequence[str]) -> Iterator[str]:
    said: list[str] = []
    for name in names:
        values = (getattr(found, name) for found in findings)
        for text in chain.from_iterable([v] if isinstance(v, str) else v for v in values):
            if text and not any(text in earlier for earlier in said[-20:]):
                said.append(text)
                yield markup.fenced(text) if name in _VERBATIM else markup.inline(text)
