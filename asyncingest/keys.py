"""The contract's hashes."""

import re
from hashlib import sha256
from unicodedata import normalize


def digest(*parts: str) -> str:
    """Return the SHA-256 of *parts* joined by NUL."""
    # A file name that is not UTF-8 arrives with lone surrogates.
    return sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()


def hash_identifier(value: str) -> str:
    """Hash a project's path or a session's id."""
    return digest(normalize("NFKC", value))


def slug(path: str) -> str:
    """Keep only *path*'s letters and digits, with one dash for each run of anything else."""
    return re.sub("[^A-Za-z0-9]+", "-", path).strip("-").lower()


def slug_key(path: str) -> str:
    """Return the `project_key` for a tool that records only a slug. No path or bank has it."""
    return digest("slug", slug(path))


def folder_name_key(name: str) -> str:
    """Return the `project_key` for a tool of whose project only the folder's name is known."""
    return digest("folder", normalize("NFKC", name))
