"""Python before 3.11.5 runs `(?:…)*+` wrongly: a try that fails part way keeps what it read.

An atomic group steps back by itself, so `(?>…)*+` and `(?>(?:…)*)` are right on every version.
"""

import ast
import re
from importlib import import_module
from pathlib import Path

import pytest

import asyncingest

PACKAGE = Path(asyncingest.__file__).parent
FIELD = "\0"  # Stands for an f-string's field, which may hold a group.
PIECE = re.compile(
    r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|(?P<opening>\((?:\?>)?)"
    rf"|(?P<closing>[){FIELD}])(?P<possessive>(?:[*+?]|\{{[\d,{FIELD}]+\}})\+)?"
)


def spelled(part, module):
    """Return a part of an f-string, with a constant's value in place of its name."""
    if isinstance(part, ast.Constant):
        return part.value
    name = ast.unparse(part.value)
    value = vars(import_module(module)).get(name) if name.isupper() else None
    return value if isinstance(value, str) else FIELD


def strings(node, module="asyncingest"):
    if isinstance(node, ast.JoinedStr):
        yield "".join(spelled(part, module) for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
        yield node.value if isinstance(node.value, str) else node.value.decode("latin-1")
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from strings(child, module)


def is_portable(pattern):
    groups = []
    for piece in PIECE.finditer(pattern):
        if piece["opening"]:
            groups.append(piece["opening"])
        elif piece["closing"]:
            group = groups.pop() if groups and piece["closing"] == ")" else ""
            if piece["possessive"] and group != "(?>":
                return False
    return True


@pytest.mark.parametrize(
    ("source", "portable"),
    [
        ('"(?:ab)*+"', False),
        ('b"(?>(a[)]b){2,}+)"', False),
        ('f"{PART}++"', False),
        ('"(?>a(?:b|c))++[)]*+"', True),
        ('"(?>(?:ab)*)"', True),
    ],
)
def test_the_check_tells_the_forms_apart(source, portable):
    assert all(map(is_portable, strings(ast.parse(f"x = {source}")))) == portable


def test_only_atomic_groups_are_repeated_possessively():
    assert [
        (path.name, pattern)
        for path in PACKAGE.rglob("*.py")
        for pattern in strings(
            ast.parse(path.read_bytes()),
            ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts),
        )
        if not is_portable(pattern)
    ] == []
