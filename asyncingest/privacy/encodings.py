"""See through colour codes, invisible characters and escapes, which split or hide a secret."""

from bisect import bisect_right
from collections.abc import Callable

from asyncingest.privacy.rule import Span, regex

TRIGGER = (
    r"(?:\x1b|\\(?:u001[bB]|x1[bB]|033|e))\[[\d;]*[mK](?:[^\s\\\"'`]|[ \"']\S)"
    r"|\\(?:u00[2-7]|/)|%[2-7][0-9A-Fa-f]|&(?:quot;|#3[49];|amp;\w+=|lt;\w+&gt;\w)"
    r"|[:=]\x{a0}|\x{a0}(?:=|is)|[\x{ad}\x{200b}-\x{200d}\x{2060}\x{feff}\x{ff10}-\x{ff19}\x{ff20}-\x{ff5a}]|\\_"
)

_ENCODED = r"""(?x)
    (?P<invisible>(?:\x1b|\\u001[bB]|\\x1[bB]|\\033|\\e)\[[\d;]{0,30}[mK]|[\xad\u200b-\u200d\u2060\ufeff])
  | (?:%(?:25)?|\\u00)(?P<code>[2-7][0-9A-Fa-f]) | \\(?P<escaped>[/_])
  | &(?P<entity>quot|amp|lt|gt|\#34|\#39); | (?P<space>\xa0)
  | (?P<wide>[\uff0e\uff10-\uff19\uff20-\uff5a])
"""
_TO_ASCII = 0xFEE0
_ENTITIES = {"quot": '"', "amp": "&", "lt": "<", "gt": ">", "#34": '"', "#39": "'"}


def decoded(text: str, start: int, end: int) -> tuple[str, Callable[[Span], Span]]:
    """Return a line as plain text, and a function from a span of that to a span of *text*."""
    pieces = []
    # Where each stretch that is copied or decoded starts, in the plain line and in the text.
    plain_starts, text_starts = [0], [start]
    for found in regex(_ENCODED).finditer(text, start, end):
        form = str(found.lastgroup)
        pieces += [text[text_starts[-1] : found.start()], _DECODERS[form](found[form])]
        for piece, position in zip(pieces[-2:], found.span(), strict=True):
            plain_starts.append(plain_starts[-1] + len(piece))
            text_starts.append(position)
    pieces.append(text[text_starts[-1] : end])

    def place(span: Span) -> Span:
        first = bisect_right(plain_starts, span[0]) - 1
        last = bisect_right(plain_starts, span[1] - 1) - 1
        is_decoded = last % 2
        return (
            text_starts[first] + span[0] - plain_starts[first],
            text_starts[last + 1]
            if is_decoded
            else text_starts[last] + span[1] - plain_starts[last],
            span[2],
        )

    return "".join(pieces), place


_DECODERS: dict[str, Callable[[str], str]] = {
    "invisible": lambda _: "",
    "code": lambda digits: chr(int(digits, 16)),
    "escaped": str,
    "entity": _ENTITIES.__getitem__,
    "space": lambda _: " ",
    "wide": lambda character: chr(ord(character) - _TO_ASCII),
}
