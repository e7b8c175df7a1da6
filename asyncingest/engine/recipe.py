"""Everything that decides a source's candidates, other than the source."""

import os
from functools import cache
from hashlib import sha256

import msgspec

import asyncingest
from asyncingest.keys import digest
from asyncingest.ledger.projects import anchored
from asyncingest.settings import Rules, Settings
from asyncingest.sources.registry import plugin_versions

_DECIDING_CODE = (
    *("sources", "privacy", "knowledge"),
    *("blocks.py", "conversation.py", "engine/step.py", "ledger/candidates.py"),
    *("keys.py", "ledger/projects.py", "ledger/regating.py"),
)


class Recipe(msgspec.Struct, frozen=True):
    privacy: Rules
    max_text: int
    exclude_project: tuple[str, ...]
    rules_digest: str


def recipe_for(settings: Settings) -> Recipe:
    excluded = tuple(sorted(set(map(anchored, settings.exclude_project))))
    decisive = settings.privacy, settings.max_text, excluded
    return Recipe(*decisive, rules_digest(*decisive))


def rules_digest(privacy: Rules, max_text: int, exclude_project: tuple[str, ...]) -> str:
    chosen = msgspec.json.encode((privacy, max_text, exclude_project), order="sorted").decode()
    return digest(_code_digest(), chosen, *plugin_versions())


@cache
def _code_digest() -> str:
    """Hash the code itself: nobody has to remember a version number when a rule changes."""
    root, paths = asyncingest.__path__[0], []
    for name in _DECIDING_CODE:
        top = os.path.join(root, name)
        paths += [top] if name.endswith(".py") else _files_under(top)
    hashed = sha256()
    for path in paths:
        with open(path, "rb", buffering=0) as file:
            hashed.update(file.read())
    return hashed.hexdigest()


def _files_under(top: str) -> list[str]:
    found = (os.path.join(folder, name) for folder, _, names in os.walk(top) for name in names)
    return sorted(path for path in found if path.endswith((".py", ".toml", ".txt")))
