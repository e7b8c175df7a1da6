"""The Python API. The package exports these names."""

import os
from functools import cache
from typing import TYPE_CHECKING, Any

from asyncingest.settings import Rules, Settings, load_settings

if TYPE_CHECKING:
    from asyncingest.engine.summary import Summary
    from asyncingest.privacy.gate import Gate


async def ingest(
    settings: Settings | None = None,
    *,
    config: str | os.PathLike[str] | None = None,
    **options: Any,
) -> "Summary":
    """Do what ``asyncingest ingest`` does. Without ``write=True`` it is a dry run.

    :param settings: complete settings, in place of *config*, *options* and the environment
    :param options: fields of `Settings`, such as ``home=["backup"]`` or ``output_dir="ledger"``
    :raises IngestError: if the run cannot start or write. A failed source is only counted.
    """
    from asyncingest.engine import run

    if settings and (config or options):
        raise TypeError("Pass either settings or options, not both.")
    return await run.ingest(settings or load_settings(config, **options))


def redact(text: str, rules: Rules | None = None) -> str:
    """Replace what is private in *text*, by the built-in rules and any of your own."""
    own = rules or Rules()
    return _gate(tuple(own.patterns.items()), tuple(own.terms), tuple(own.allow)).redact(text)


@cache
def _gate(patterns: tuple[tuple[str, str], ...], *words: tuple[str, ...]) -> "Gate":
    from asyncingest.privacy.gate import Gate

    return Gate(Rules(dict(patterns), *words))
