"""Secrets under a column's heading, in Markdown, query output, CSV and TSV."""

from collections.abc import Iterator

from asyncingest.privacy.names import OTHER_WORDS, PASSWORD_WORDS, Kind, kind_of
from asyncingest.privacy.placeholders import PASSWORD
from asyncingest.privacy.rule import Rule, Span, regex
from asyncingest.privacy.values import Setting, secret_at

_HEADING = rf"(?i:{PASSWORD_WORDS}|pwd|pass|token|secret|key)|{OTHER_WORDS}"
_BEFORE_DIVIDER = r"""[*`"]*(?: *[|│\t]|[,;][\w"]|  )"""
_HEADING_LINE = (
    rf"(?:{_HEADING}){_BEFORE_DIVIDER}"
    rf"""|(?:[|│\t] *+|\S[,;]|\S  ++)[\w"]{{0,40}}(?: \w{{1,40}})?(?:{_HEADING})"?[ \r]*+\Z"""
)
_RULING = r"[\s|│:+=─┼├┤-]*+"
# Each way to divide a line, as the pattern of one cell.
_CELLS = {
    "|": r"([^|\n]*+)\|?",
    "│": r"([^│\n]*+)│?",
    "\t": r"([^\t\n]*+)\t?",
    ",": r'("[^"\n]*+"|[^,\n]*+),?',
    ";": r'("[^"\n]*+"|[^;\n]*+);?',
    "  ": r" *+((?>\S| (?! ))*+)",
}


def _columns(text: str, start: int, end: int) -> Iterator[Span]:
    divider = next((mark for mark in _CELLS if text.find(mark, start, end) >= 0), None)
    if divider is None or not regex(_HEADING_LINE).search(text, start, end):
        return
    headings = _cells(text, start, end, divider)
    kinds = _kinds(headings)
    # Beside a `Value` column, a `Secret` column holds the secrets' names.
    kinds |= {
        column + 1: kind._replace(sure=False)
        for column, kind in kinds.items()
        if kind.sure
        and any(cell.lower() == "value" for _, cell in headings[column + 1 : column + 2])
    }
    ruled = False
    while kinds and (line := regex(r"\n([^\n]++)").match(text, end)):
        start, end = line.span(1)
        if regex(_RULING).fullmatch(line[1]):
            ruled = True
            continue
        cells = _cells(text, start, end, divider)
        if len(cells) != len(headings):
            return
        for column, kind in kinds.items():
            position, cell = cells[column]
            whole = " " not in cell or cell[0] in "\"'`"
            sure = kind.placeholder == PASSWORD and (ruled or divider in ",\t") and whole
            if span := secret_at(cell, 0, kind, Setting.FIELD if sure else Setting.NEARBY):
                yield position + span[0], position + span[1], span[2]
        if _kinds(cells).keys() - kinds.keys() or _kinds(cells) == kinds:
            return  # This row is read as a heading in its turn; going on would be quadratic.


def _cells(text: str, start: int, end: int, divider: str) -> list[tuple[int, str]]:
    """Return where each cell's content starts, and that content."""
    return [
        (cell.end(1) - len(cell[1].lstrip()), cell[1].strip())
        for cell in regex(_CELLS[divider]).finditer(text, start, end)
        if cell[0].strip("\r") and (cell[1].strip() or divider != "  ")
    ]


def _kinds(cells: list[tuple[int, str]]) -> dict[int, Kind]:
    labels = (cell.strip("*`\"'") for _, cell in cells)
    return {
        column: kind
        for column, label in enumerate(labels)
        if regex(r"[^\s\d=:(]{1,30}(?: [A-Za-z]++){0,2}").fullmatch(label)
        and regex(rf"(?:{_HEADING})\Z").search(label)
        and (kind := kind_of(label))
    }


RULES = (
    Rule(
        "table_column",
        rf"""(?:{_HEADING})(?:{_BEFORE_DIVIDER}|"?[ \r]*(?m:$))""",
        _columns,
        (
            "| user | password |\n|---|---|\n| admin | «swordfish» |\n| ci | «{p}» |",
            "name,api_key,plan\nshop,«{h32}»,free",
            "| Token | Meaning |\n|---|---|\n| IDENT | a name |",
        ),
        whole_line=True,
    ),
)
