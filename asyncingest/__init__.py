"""Turn archives of coding-agent sessions into a redacted ledger of knowledge candidates."""

from importlib import import_module

TYPE_CHECKING = False  # Type checkers take it as true, and `typing` need not be imported.
if TYPE_CHECKING:
    from asyncingest.api import ingest, redact
    from asyncingest.engine.summary import Summary
    from asyncingest.errors import IngestError
    from asyncingest.ledger.reader import Ledger
    from asyncingest.ledger.records import Candidate, Source
    from asyncingest.settings import Rules, Settings, load_settings

__version__ = "1.0.0"

__all__ = [
    "Candidate",
    "IngestError",
    "Ledger",
    "Rules",
    "Settings",
    "Source",
    "Summary",
    "ingest",
    "load_settings",
    "redact",
]

_MODULES = ("errors", "settings", "api", "ledger.records", "ledger.reader", "engine.summary")


def __getattr__(name: str) -> object:
    """Import a name on first use: every command and worker starts by importing this module."""
    for module in _MODULES if name in __all__ else ():
        if found := getattr(import_module(f"{__name__}.{module}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
