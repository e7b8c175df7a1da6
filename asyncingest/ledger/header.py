"""``ledger.json``: the ledger's format, and the user's rules that it was written with."""

from pathlib import Path

import msgspec

from asyncingest.errors import IngestError
from asyncingest.keys import digest
from asyncingest.ledger.files import HEADER
from asyncingest.ledger.records import FORMAT_VERSION
from asyncingest.settings import Settings


class Header(msgspec.Struct):
    format_version: int = FORMAT_VERSION
    guards: list[str] = []
    """A hash of each pattern, term and exclusion."""


class Versioned(msgspec.Struct):
    """The one field that every format has. A newer one's others may not fit today's types."""

    format_version: int = 0


def require_known_format(version: int) -> None:
    if version > FORMAT_VERSION:
        raise IngestError(
            f"The ledger has format {version}, newer than this release's {FORMAT_VERSION}. "
            "Upgrade asyncingest, or choose another folder with --output-dir."
        )


def read_header(folder: Path) -> Header | None:
    try:
        content = (folder / HEADER).read_text(encoding="utf-8-sig")
        require_known_format(msgspec.json.decode(content, type=Versioned).format_version)
        return msgspec.json.decode(content, type=Header)
    except FileNotFoundError:
        return None
    except (msgspec.MsgspecError, UnicodeError):
        raise IngestError(
            f"The ledger's {HEADER} is damaged, so the rules it was written with are unknown. "
            "Delete that file, and run again with your usual configuration."
        ) from None


def header_for(settings: Settings) -> Header:
    guards = {
        *(digest("pattern", pattern) for pattern in settings.privacy.patterns.values()),
        *(digest("term", term) for term in settings.privacy.terms),
        *(digest("exclusion", glob) for glob in settings.exclude_project),
    }
    return Header(guards=sorted(guards))


def require_guards(stored: Header | None, settings: Settings) -> None:
    """Refuse *settings* that would let back in what the ledger's rules have kept out."""
    missing = set(stored.guards if stored else ()) - set(header_for(settings).guards)
    if missing and not settings.relax_rules:
        raise IngestError(
            f"The ledger was written with {len(missing)} redaction rule(s) or exclusion(s) that "
            "this run lacks. Pass the same --config and --exclude-project, or drop them on "
            "purpose with --relax-rules."
        )
