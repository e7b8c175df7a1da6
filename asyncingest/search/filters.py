"""Narrow a search or a listing."""

from datetime import date

import aiosqlite
import msgspec

from asyncingest.errors import UsageError
from asyncingest.ledger.projects import project_keys
from asyncingest.search.schema import EACH, EVIDENCE, as_json, evidence_bits, short_hash, value
from asyncingest.sources import registry


class Filters(msgspec.Struct, frozen=True, kw_only=True):
    tools: tuple[str, ...] = ()
    """Any of these."""
    project: str | None = None
    """The project's path, or its `project_key`."""
    since: str | None = None
    until: str | None = None
    """A year, month or day in UTC, such as ``2026-09``. Both ends are included."""
    evidence: tuple[str, ...] = ()
    """All of these: ``problem``, ``cause``, ``fix``, ``check``."""

    def condition(self) -> tuple[str, list[object]]:
        """Return an SQL condition on ``episodes``, and its parameters.

        :raises UsageError: if a date or a kind of evidence is wrong
        """
        parts: dict[str, object] = {}
        if self.tools:
            parts[f"tool IN {EACH}"] = as_json(tool.lower() for tool in self.tools)
        if self.project:
            keys = {self.project, *project_keys(self.project)}
            hashes = (short_hash(key.encode(errors="replace")) for key in keys)
            parts[f"project IN {EACH}"] = as_json(hashes)
        if self.since:
            parts["created_at >= ?"] = _period(self.since, "since")
        if self.until:
            # The tilde sorts after whatever follows in a time of that period.
            parts["created_at BETWEEN '0' AND ?"] = _period(self.until, "until") + "~"
        if self.evidence:
            if not set(self.evidence) <= set(EVIDENCE):
                raise UsageError(f"The kinds of evidence are {', '.join(EVIDENCE)}.")
            parts["~evidence & ? = 0"] = evidence_bits(self.evidence)
        return " AND ".join(parts) or "TRUE", list(parts.values())

    async def check_tools(self, db: aiosqlite.Connection) -> None:
        """:raises UsageError: if a tool is mistyped, which would look like one without sessions"""
        for tool in self.tools:
            if not await value(db, "SELECT 1 FROM episodes WHERE tool = ? LIMIT 1", tool.lower()):
                registry.check_tool(tool.lower(), "--tool")


def _period(text: str, name: str) -> str:
    day = text + {4: "-01-01", 7: "-01"}.get(len(text), "")
    try:
        if date.fromisoformat(day).isoformat() == day:
            return text
    except ValueError:
        pass
    raise UsageError(f"`{name}` must be a day, month or year, like 2026-09-01, 2026-09 or 2026.")
