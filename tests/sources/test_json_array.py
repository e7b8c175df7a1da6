import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asyncingest.errors import SourceError
from asyncingest.sources.json_array import elements

_TEXT = st.text('[]{},"\\ aé\n', max_size=6)
_VALUES = st.recursive(
    st.none() | st.integers() | _TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXT, inner, max_size=3),
    max_leaves=8,
)


def cut(data, size=3, limit=1 << 20):
    return elements((data[at : at + size] for at in range(0, len(data), size)), limit)


@settings(max_examples=80)
@given(
    values=st.lists(_VALUES, max_size=4),
    size=st.integers(1, 30),
    indent=st.sampled_from([None, 1]),
    start=st.sampled_from([b"", b"\xef\xbb\xbf\r\n"]),
)
def test_elements_are_whole_however_the_bytes_arrive(values, size, indent, start):
    data = start + json.dumps(values, indent=indent, ensure_ascii=False).encode()
    assert list(map(json.loads, cut(data, size))) == values


def test_one_object_is_one_element():
    assert list(cut(b' {"a": [1]}\n')) == [b'{"a": [1]}']


@pytest.mark.parametrize("bad", [b"{oops: \xff}", b"[" * 5000 + b"]" * 5000], ids=["text", "deep"])
def test_a_bad_element_costs_only_itself(bad):
    assert list(cut(b"[1,%b,2]" % bad, 999)) == [b"1", bad, b"2"]


@pytest.mark.parametrize(
    ("rest", "code"),
    [
        (b'{"a":"cut', "corrupt"),
        (b"", "corrupt"),
        (b"],2]", "corrupt"),
        (b'"%b"]' % (b"x" * 200), "too_large"),
        (b"[" * 200, "too_large"),
    ],
)
def test_damage_is_reported_after_the_elements_before_it(rest, code):
    found = cut(b"[1," + rest, limit=100)
    assert next(found) == b"1"
    with pytest.raises(SourceError) as failure:
        next(found)
    assert failure.value.code == code


@pytest.mark.parametrize("data", [b"", b" \n", b"<html>", "[1]".encode("utf-16")])
def test_anything_else_is_the_wrong_format(data):
    with pytest.raises(SourceError, match="format"):
        list(cut(data))
