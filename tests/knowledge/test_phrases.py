import pytest
from hypothesis import given
from hypothesis import strategies as st

from asyncingest.knowledge.phrases import aho_corasick_finder, re2_finder

pytest.importorskip("ahocorasick_rs")

TEXT = st.text("ab .*[|\\`\n连接é", min_size=1, max_size=4).map(str.encode)


@given(st.lists(TEXT, min_size=1, unique=True), st.lists(TEXT))
def test_every_python_finds_the_same_phrases(phrases, pieces):
    text = b"".join(pieces + phrases[::2])
    found = re2_finder(phrases)(text)
    assert found
    assert found == aho_corasick_finder(phrases)(text)
