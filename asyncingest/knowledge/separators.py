"""Reduce UTF-8 to its ASCII words, in one `bytes.translate`."""


def spaces_for_all_but(marks: bytes) -> bytes:
    """Return a table that keeps ASCII letters, digits and *marks*, and makes spaces of the rest."""
    return bytes(c if bytes([c]).isalnum() or c in marks else ord(" ") for c in range(256))
