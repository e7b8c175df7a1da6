"""Turn text into what the index stores, and a query into terms that are never syntax."""

import re
from collections.abc import Iterator
from unicodedata import normalize

import msgspec

OPEN, CLOSE, GAP = "\x02", "\x03", "\x1f"
"""The ends of a highlight, and what parts the characters of a script that has no spaces."""

_MAX_TERMS = 40
_MAX_WORDS = 100
_MAX_TERM_LENGTH = 200
_MAX_QUERY = 20_000

_UNSPACED = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3"  # Kana, Han and Hangul.
_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = rf"[^\W_{_UNSPACED}]+"
# A name ends after eight parts: each costs a pass over its rows.
_PIECE = rf"({_RUN.pattern})|{_WORD}(?:(?:[_./\\@'’-]+|::){_WORD}){{0,7}}"
_SUFFIX = r"(?<=\w{3})(?:ations?|ions?|ings?|ie[sd]|e[sd]|ly|[sey])$"
_FILLERS = frozenset(
    """a about after all an and any are as at be because been but by can could did didn't do does
    doesn't don't for from had has have how i if in into is isn't it it's its me my no not of on
    or our should so than that the their them then there these they this to was we were what when
    where which while who why will with would you your
    怎么 什么 为什 如何 我们 一个 这个 的时""".split()  # noqa: SIM905
)


class Term(msgspec.Struct, frozen=True):
    """A word, an identifier or two Chinese characters, and its place in the query."""

    text: str
    start: int
    end: int

    @property
    def needle(self) -> str:
        """What its occurrences start with, in lower-cased indexed text."""
        return re.sub(_SUFFIX, "", self.text) if self.text.isascii() else indexed(self.text)

    def expressions(self) -> Iterator[str]:
        """Yield FTS5 expressions for it, each looser than the last."""
        yield phrase(self.text)
        parts = dict.fromkeys(re.findall(_WORD, self.text))
        if len(parts) > 1:
            yield f"NEAR({' '.join(map(phrase, parts))}, 8)"
        elif parts and len(self.text) > 4:
            yield phrase(self.text) + "*"


class Query:
    def __init__(self, text: str) -> None:
        if len(text) > _MAX_QUERY:  # A long trace names its error at one end or the other.
            text = f"{text[: _MAX_QUERY // 2]}\n{text[-_MAX_QUERY // 2 :]}"
        self.text = normalize("NFC", text.encode(errors="replace").decode()).lower()
        every = list(self._pieces())
        self.terms = [term for term in every if term.text not in _FILLERS] or every
        distinct = list({term.text: term for term in self.terms}.values())
        if len(distinct) > _MAX_TERMS:
            distinct[_MAX_TERMS // 2 : -_MAX_TERMS // 2] = []
        self.distinct = distinct
        if len(self.terms) > _MAX_WORDS:
            self.terms[_MAX_WORDS // 2 : -_MAX_WORDS // 2] = []

    def passages(self, known: set[str]) -> Iterator[list[Term]]:
        """Yield the runs of *known* terms within a line.

        A pasted message differs from the stored one in its numbers, and in what was redacted.
        """
        run: list[Term] = []
        for term in self.terms:
            usable = term.text in known and not term.text.isdigit()
            if run and (not usable or "\n" in self.text[run[-1].end : term.start]):
                yield run
                run = []
            if usable:
                run.append(term)
        yield run

    def _pieces(self) -> Iterator[Term]:
        for piece in re.finditer(_PIECE, self.text):
            start, end = piece.span()
            if piece[1] and end - start > 2:
                yield from (Term(self.text[n : n + 2], n, n + 2) for n in range(start, end - 1))
            else:
                yield Term(piece[0][:_MAX_TERM_LENGTH], start, end)


def indexed(text: str) -> str:
    """Prepare *text* for SQLite's tokenizer, so that each Chinese character is a token."""
    for reserved in ("\0", OPEN, CLOSE, GAP):
        text = text.replace(reserved, " ")
    if text.isascii():
        return text
    return _RUN.sub(lambda run: f"{GAP}{GAP.join(run[0])}{GAP}", text)


def phrase(text: str) -> str:
    return '"' + indexed(text).replace('"', " ") + '"'
