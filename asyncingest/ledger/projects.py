"""The ledger holds only hashes, so a project is named by its path and hashed.

Some tools record less than the path: its slug, its last name or its hash. Where that cannot tell
two projects apart, both are meant: one session too few is better than one too many.
"""

import os
import re
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from glob import iglob
from itertools import islice
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING
from unicodedata import normalize

from asyncingest.keys import digest, folder_name_key, hash_identifier, slug, slug_key

if TYPE_CHECKING:
    from asyncingest.sources.adapter import Session

_MOST_FOLDERS = 20_000


def project_keys(path: str) -> set[str]:
    """Return each `project_key` that the project at *path* may have been recorded under."""
    spellings = _spellings(path)
    names = (PureWindowsPath(spelling).name for spelling in spellings)  # It takes either slash.
    return exact_keys(path) | {*map(slug_key, spellings), *map(folder_name_key, names)}


def exact_keys(path: str) -> set[str]:
    """Return those of `project_keys` that no other project shares."""
    return {key(spelling) for spelling in _spellings(path) for key in (hash_identifier, digest)}


def _spellings(path: str) -> set[str]:
    absolute = os.path.abspath(os.path.expanduser(path))
    # As typed, it can be another system's path or a bank's name. But "shop/" is only a folder.
    bare = path.rstrip("/\\")
    return {bare if "\\" in bare or ":" in bare else path, absolute, os.path.realpath(absolute)}


def anchored(glob: str) -> str:
    """Spell out ``~`` and ``.``, which mean something else on another machine."""
    glob = os.path.expanduser(glob)
    return os.path.abspath(glob) if glob.split("/")[0] in (".", "..") else glob


class Exclusions:
    """Globs for the projects to keep out. One that matches a folder covers all below it."""

    def __init__(self, globs: Collection[str]) -> None:
        folders = {_folder(glob) for glob in globs}
        self._folders = folders | {os.path.realpath(f) for f in folders if os.path.isabs(f)}
        self.keys = {
            key
            for folder in folders
            for key in (exact_keys if "*" in folder or "?" in folder else project_keys)(folder)
        }
        """The projects that are known to be excluded without their paths."""

    def cover(self, session: "Session") -> bool:
        if not self._folders:
            return False
        if session.project_slug:
            dashed = f"-{slug(session.project_slug)}-".replace("--", "-")
            return any(re.fullmatch(_slug_pattern(_pattern(f)), dashed) for f in self._folders)
        path = session.project_path or session.project
        if not path and session.project_key:
            return session.project_key in self._keys_on_disk
        path = _comparable(f"/{path}/")
        return any(fnmatchcase(path, _comparable(_pattern(f))) for f in self._folders)

    @cached_property
    def _keys_on_disk(self) -> set[str]:
        """A bare hash can only be compared with those of the folders that exist here."""
        found = (_folders_under(top) for top in self._folders if os.path.isabs(top))
        return {digest(folder) for each in found for folder in islice(each, _MOST_FOLDERS)}


def _folder(glob: str) -> str:
    return re.sub(r"[/\\]\*{0,2}[/\\]?\Z", "", anchored(glob)) or "*"


def _pattern(folder: str) -> str:
    """Make a glob for a path between slashes. A relative *folder* matches at any depth."""
    folder = folder.replace("\\", "/")
    return f"/{folder}/*" if folder.startswith("/") else f"*/{folder}/*"


def _slug_pattern(glob: str) -> str:
    """Make a regular expression for a slug between dashes, where runs of dashes are one."""

    def translate(token: re.Match[str]) -> str:
        return ".*" if token["any"] else ".?" if token["one"] else "(?:-|(?<=-))"

    return re.sub(r"(?P<any>\*+)|(?P<one>\?|\[[^]]+])|[^A-Za-z0-9]", translate, glob).lower()


def _folders_under(glob: str) -> Iterator[str]:
    """Yield the folders that *glob* matches and those below them, the nearest first."""
    folders = deque(iglob(glob))
    while folders:
        yield (folder := folders.popleft())
        with suppress(OSError), os.scandir(folder) as entries:
            named = (e for e in entries if e.name not in (".git", "node_modules"))
            folders.extend(entry.path for entry in named if entry.is_dir(follow_symlinks=False))


def _comparable(path: str) -> str:
    return normalize("NFKC", path).replace("\\", "/").casefold()
