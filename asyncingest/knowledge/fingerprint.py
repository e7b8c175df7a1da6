"""The contract's fingerprint: NFKC, lower case, whitespace collapsed and trimmed, SHA-256."""

import re
from hashlib import sha256
from unicodedata import normalize

_ASCII = bytes(range(128))
_LOWER_AND_SPACE = bytes.maketrans(b"\t\n\v\f\r", b"     ").lower()
_SPACES = re.compile(b"  +")
# What JavaScript counts as whitespace and NFKC does not turn into a space.
_WIDE_SPACE = re.compile("[\u1680\u2028\u2029\ufeff]")
# Replacing these first spares most text, and nearly all Chinese, NFKC's slow path.
_COMMON_FORMS = [(form, normalize("NFKC", form)) for form in "，：；？！（）…\xa0"]
# The ranges have no case and no other form: punctuation, arrows, boxes, symbols and Han.
_CHANGEABLE = re.compile(
    "[^\xb7\xd7\u2012-\u2016\u2018-\u2023\u2190-\u21ff\u2500-\u27bf\u3001-\u3011\u4e00-\u9fff"
    "\ufe0f\U0001f300-\U0001faff]"
)


def beyond_ascii(data: bytes) -> str:
    """Return the characters of UTF-8 *data* that are not ASCII."""
    return "" if data.isascii() else data.translate(None, _ASCII).decode()


def normalised(text: str) -> bytes:
    """Return *text* as the UTF-8 that its fingerprint is the hash of."""
    if not text.isascii():
        for form, plain in _COMMON_FORMS:
            text = text.replace(form, plain)
    data = text.encode(errors="replace")
    if _CHANGEABLE.search(beyond_ascii(data)):
        data = _WIDE_SPACE.sub(" ", normalize("NFKC", text).lower()).encode(errors="replace")
    return _SPACES.sub(b" ", data.translate(_LOWER_AND_SPACE)).strip()


def fingerprint(text: str) -> str:
    """Hash *text*, ignoring case, spacing and character width."""
    return sha256(normalised(text)).hexdigest()
