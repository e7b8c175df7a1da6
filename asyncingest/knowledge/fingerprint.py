"""The contract's fingerprint: NFKC, lower case, whitespace collapsed and trimmed, SHA-256."""

import re
from hashlib import sha256
from unicodedata import normalize

_ASCII = bytes(range(128))
_LOWER_AND_SPACE = bytes.maketrans(b"\t\n\v\f\r", b"     ").lower()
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


def normalised(text: str, data: bytes = b"", rare: str = "") -> bytes:
    """Return *text* as the UTF-8 that its fingerprint is the hash of.

    A caller that has the text as *data* and its `beyond_ascii` may pass both.
    """
    if not data:
        data = text.encode(errors="replace")
        rare = beyond_ascii(data)
    if rare and _CHANGEABLE.search(rare):
        for form, plain in _COMMON_FORMS:
            text, rare = text.replace(form, plain), rare.replace(form, "")
        if _CHANGEABLE.search(rare):
            text = _WIDE_SPACE.sub(" ", normalize("NFKC", text).lower())
        data = text.encode(errors="replace")
    stretches = data.translate(_LOWER_AND_SPACE).strip().split(b"  ")
    return b" ".join(map(bytes.strip, filter(None, stretches)))


def fingerprint(text: str, data: bytes = b"", rare: str = "") -> str:
    """Hash *text*, ignoring case, spacing and character width."""
    return sha256(normalised(text, data, rare)).hexdigest()
