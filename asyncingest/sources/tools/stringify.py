"""JavaScript's ``JSON.stringify``, on which the contract's content hashes rest."""

import math
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any

from asyncingest.errors import SourceError

_LARGEST_EXACT = 2**53
_LARGEST_INDEX = 2**32 - 2


def stringify(value: Any) -> bytes:
    """Write what `json.loads` returned as JavaScript would."""
    try:
        # backslashreplace escapes a lone surrogate exactly as JavaScript does.
        return _value(value).encode(errors="backslashreplace")
    except RecursionError:
        raise SourceError("too_large") from None


def _value(value: Any) -> str:
    match value:
        case str():
            return encode_basestring(value)
        case None:
            return "null"
        case bool():
            return "true" if value else "false"
        case list():
            return f"[{','.join(map(_value, value))}]"
        case dict():
            keys = sorted(value, key=_key_order)
            return "{" + ",".join(f"{encode_basestring(k)}:{_value(value[k])}" for k in keys) + "}"
        case int() if abs(value) <= _LARGEST_EXACT:
            return str(value)
    return _number(float(Decimal(value)))


def _key_order(key: str) -> int:
    """Keys that are array indexes come first, ascending. The others keep their order."""
    is_index = len(key) <= 10 and key.isdecimal() and str(int(key)) == key
    return int(key) if is_index and int(key) <= _LARGEST_INDEX else _LARGEST_INDEX + 1


def _number(number: float) -> str:
    if not math.isfinite(number):
        return "null"
    shortest = Decimal(repr(number)).normalize()
    return format(shortest, "f" if 1e-6 <= abs(number) < 1e21 else "e") if number else "0"
