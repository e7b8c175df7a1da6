"""The contract's hashes."""

from hashlib import sha256
from unicodedata import normalize


def digest(*parts: str) -> str:
    """Return the SHA-256 of *parts* joined by NUL."""
    # A file name that is not UTF-8 arrives with lone surrogates.
    return sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()


def hash_identifier(value: str) -> str:
    """Hash a project's path or a session's id."""
    return digest(normalize("NFKC", value))
