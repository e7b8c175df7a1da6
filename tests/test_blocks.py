import pytest

from asyncingest.blocks import remove_blocks

TAGS = ("out", "err")


@pytest.mark.parametrize(
    "block",
    [
        "<out> M cart.py</out>",
        "<out> M cart.py\n M shop.py</out><err> none</err>",
        "<out>\n<a><out/></out> ends it\nmore of the file\n</out>",
    ],
)
def test_a_block_goes_whatever_its_body_opens_with_or_quotes(block):
    assert remove_blocks(f"{block}\nWhy is that?", TAGS) == "Why is that?"


def test_a_sentence_about_the_tags_stays():
    sentence = "<out> opens it and </out> closes it"
    assert remove_blocks(sentence, TAGS) == sentence
    assert remove_blocks("<out> is new\n<out>\nhidden\n</out>", TAGS) == "<out> is new"
