"""The promises that every line-based adapter keeps."""

import gzip
import json
from functools import partial
from hashlib import sha256

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from asyncingest.errors import SourceError
from asyncingest.sources.recognition import recognise
from tests.sources.formats import FORMATS, HIDDEN, keys_and_texts, put, read_all, read_as, texts
from tests.support import ANSWER, ASK, jsonl


@pytest.fixture(params=FORMATS.values(), ids=FORMATS, scope="module")
def form(request):
    return request.param


def test_it_is_found_in_its_place_and_read(form, tmp_path):
    put(tmp_path, form.path, form.file())
    [(item, session)] = read_all(home=(tmp_path,))
    assert item.adapter == form.adapter
    assert [(m.role, m.text) for m in session.messages] == [("user", ASK), ("assistant", ANSWER)]
    assert (session.project, session.id) == (form.project, "s1")
    assert session.content_hash == sha256(form.file()).hexdigest()
    assert (session.records, session.bad_records) == (len(form.header) + 2, 0)


def test_it_is_recognised_anywhere(form, tmp_path):
    put(tmp_path, "loose/copy.jsonl", form.file())
    [(item, session)] = read_all(paths=(tmp_path,))
    assert (item.adapter, texts(session)) == (form.adapter, [ASK, ANSWER])


def test_it_is_recognised_when_its_first_message_is_long(form, tmp_path):
    put(tmp_path, "loose/copy.jsonl", form.file("word " * 100_000, ANSWER))
    assert [item.adapter for item, _ in read_all(paths=(tmp_path,))] == [form.adapter]


def test_a_named_folder_gives_the_keys_of_a_home(form, tmp_path):
    put(tmp_path, form.path, form.file())
    assert keys_and_texts(paths=(tmp_path,)) == keys_and_texts(home=(tmp_path,)) != []


def test_only_visible_prose_is_read(form):
    session = read_as(form.adapter, form.file() + jsonl(*form.hidden))
    assert HIDDEN in json.dumps(form.hidden)
    assert texts(session) == [ASK, ANSWER]
    assert (session.bad_records, session.unknown_records) == (0, 0)


def test_an_append_keeps_identity_and_earlier_messages(form):
    before = read_as(form.adapter, form.file())
    after = read_as(form.adapter, form.file() + form.talk("And then?"))
    assert (after.project, after.id) == (before.project, before.id)
    assert after.messages[:2] == before.messages
    assert texts(after)[2:] == ["And then?"]
    assert after.content_hash != before.content_hash


@pytest.mark.parametrize(
    "bad",
    [b"hunter2 is it", b"\0" * 9000, b'{"type":', b"[1]", b"null", b'{"a":' + b"[" * 100_000],
    ids=["text", "zeros", "cut", "array", "null", "deep"],
)
def test_a_bad_record_costs_only_itself(form, bad):
    session = read_as(form.adapter, form.file(ASK) + bad + b"\n" + form.talk(ANSWER))
    assert texts(session) == [ASK, ANSWER]
    assert session.bad_records == 1
    assert session.messages[1].line == len(form.header) + 3


def _mistyped(value):
    """Yield *value* with each of its parts in turn replaced by something of another type."""
    yield from (7, 1.5, True, None, "odd", [7], [[]], {"odd": 7})
    if isinstance(value, dict):
        for key in value:
            yield from (value | {key: other} for other in _mistyped(value[key]))
    elif isinstance(value, list) and value:
        yield from ([other] for other in _mistyped(value[0]))


def test_a_field_of_any_type_costs_at_most_its_record(form):
    for record in (*form.header, *form.hidden, form.turn("user", "x"), form.turn("assistant", "x")):
        for odd in _mistyped(record):
            session = read_as(form.adapter, jsonl(odd) + form.file())
            assert texts(session)[-2:] == [ASK, ANSWER]
            assert all(isinstance(each, str) for each in (session.id, session.project))
            assert all(isinstance(each, str) for each in texts(session))


def test_no_record_breaks_recognition(form):
    for record in (*form.header, form.turn("user", "x")):
        for odd in _mistyped(record):
            assert recognise("/s.jsonl", partial(bytes, jsonl(odd) + form.file()))


def test_text_of_another_type_is_counted(form):
    odd = jsonl(form.turn("assistant", "odd")).replace(b'"odd"', b"7")
    assert read_as(form.adapter, form.file() + odd).bad_records == 1


@pytest.mark.parametrize("damage", [b"\xff", b"\xe4\xb8", rb"\ud83d", rb"\uDC00"])
def test_a_bad_character_costs_only_itself(form, damage):
    intact = rb"\ud83d\ude00 \\ud83d "
    session = read_as(form.adapter, form.file("a # b").replace(b"#", intact + damage))
    assert texts(session) == ["a 😀 \\ud83d \ufffd b"]
    assert session.bad_records == 0


def test_a_last_line_torn_anywhere_is_no_error(form):
    last = form.talk("torn 中文")
    for cut in range(len(last) - 1):
        session = read_as(form.adapter, form.file() + last[:cut])
        assert (texts(session), session.bad_records) == ([ASK, ANSWER], 0)
    assert texts(read_as(form.adapter, form.file() + last[:-1]))[-1] == "torn 中文"


@pytest.mark.parametrize("data", [b"", b"\n \r\n", b"\xef\xbb\xbf"])
def test_an_empty_file_has_no_messages(form, data):
    session = read_as(form.adapter, data)
    assert (session.messages, session.records) == ([], 0)
    assert session.content_hash == sha256(data).hexdigest()
    assert session.id


@pytest.mark.parametrize(
    "data", [b"<html>\n</html>\n", b"words", b'{"level":"info"}\n', b"\x89PNG\r\n\0\xff"]
)
def test_a_file_of_another_format_fails_by_name(form, data):
    with pytest.raises(SourceError) as failure:
        read_as(form.adapter, data)
    assert failure.value.code == "wrong_format"


@pytest.mark.parametrize("change", ["utf-16", "carriage returns"])
def test_a_file_saved_as_other_text_is_not_taken_for_empty(form, change):
    data = form.file()
    with pytest.raises(SourceError, match="not in its tool's format"):
        read_as(
            form.adapter,
            data.decode().encode(change) if change == "utf-16" else data.replace(b"\n", b"\r"),
        )


def test_records_of_a_new_kind_are_counted(form):
    session = read_as(form.adapter, form.file() + jsonl({"id": "n", "type": "novelty"}) * 3)
    assert (session.unknown_records, session.bad_records) == (3, 0)


@pytest.mark.parametrize(("suffix", "pack"), [(".gz", gzip.compress), (".zst", zstandard.compress)])
def test_compression_changes_nothing(form, suffix, pack):
    data = form.file()
    packed = pack(data[:50]) + pack(data[50:])
    assert read_as(form.adapter, packed, form.path + suffix) == read_as(form.adapter, data)
    for damaged in (packed[:-3], b"not compressed at all"):
        with pytest.raises(SourceError) as failure:
            read_as(form.adapter, damaged, form.path + suffix)
        assert failure.value.code == "corrupt"


@settings(max_examples=15)
@given(
    sizes=st.lists(st.sampled_from([None, "bad", 1, 60_000, 300_000]), min_size=1, max_size=8),
    end=st.sampled_from([b"\n", b"\r\n"]),
    bom=st.sampled_from([b"", b"\xef\xbb\xbf"]),
)
def test_line_numbers_are_the_files_own(form, sizes, end, bom):
    lines, expected = form.file(ASK).splitlines(), []
    for size in sizes:
        if isinstance(size, int):
            expected.append((len(lines) + 1, f"{len(lines)}\u2028{'é' * size}"))
            lines.append(form.talk(expected[-1][1]).rstrip())
        else:
            lines.append(b"bad" if size else b"")
    session = read_as(form.adapter, bom + end.join(lines) + end)
    assert [(m.line, m.text) for m in session.messages[1:]] == expected
    assert session.bad_records == sizes.count("bad")
