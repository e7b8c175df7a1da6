"""The ledger holds only hashes, so a project is named by its path and hashed."""

import os
from collections.abc import Collection
from fnmatch import fnmatchcase
from unicodedata import normalize

from asyncingest.keys import hash_identifier


def project_keys(path: str | os.PathLike[str]) -> set[str]:
    """Return each `project_key` that the project at *path* may have been recorded under."""
    typed = os.fspath(path)
    absolute = os.path.abspath(os.path.expanduser(typed))
    spellings = {typed, typed.rstrip("/\\") or typed, absolute, os.path.realpath(absolute)}
    return set(map(hash_identifier, spellings))


class Exclusions:
    """Globs for the projects to keep out. One that matches a folder covers all below it."""

    def __init__(self, globs: Collection[str]) -> None:
        self._globs = list(map(_pattern, globs))
        self.keys = {key for glob in globs for key in project_keys(glob.removesuffix("/*"))}
        """The projects that are known to be excluded without their paths."""

    def cover(self, path: str) -> bool:
        return any(fnmatchcase(f"/{_comparable(path)}/", glob) for glob in self._globs)


def _pattern(glob: str) -> str:
    """Turn *glob* into one for a path between slashes. A relative one matches at any depth."""
    glob = os.path.expanduser(glob)
    glob = _comparable(os.path.abspath(glob) if glob.split("/")[0] in (".", "..") else glob)
    folder = glob.rstrip("/").removesuffix("/**").removesuffix("/*")
    return f"/{folder}/*" if glob.startswith("/") else f"*/{folder}/*"


def _comparable(path: str) -> str:
    return normalize("NFKC", path).replace("\\", "/").casefold()
