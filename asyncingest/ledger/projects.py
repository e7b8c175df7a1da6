"""The ledger holds only hashes, so a project is named by its path and hashed."""

import os

from asyncingest.keys import hash_identifier


def project_keys(path: str | os.PathLike[str]) -> set[str]:
    """Return each `project_key` that the project at *path* may have been recorded under."""
    typed = os.fspath(path)
    absolute = os.path.abspath(os.path.expanduser(typed))
    spellings = {typed, typed.rstrip("/\\") or typed, absolute, os.path.realpath(absolute)}
    return set(map(hash_identifier, spellings))
