"""Hindsight, over real HTTP."""

import json
import logging
import shutil
import subprocess
import threading
import time
from base64 import b64encode
from email.utils import formatdate
from hashlib import sha256

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asyncingest.errors import SourceError, UsageError
from asyncingest.keys import hash_identifier
from asyncingest.settings import Settings
from asyncingest.sources import reading
from asyncingest.sources.discovery import discover
from asyncingest.sources.tools import hindsight_api
from asyncingest.sources.tools.stringify import stringify
from tests.hindsight_server import HindsightServer, memory
from tests.sources.formats import finished, texts
from tests.support import SHARED, needs_shared, rows


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(hindsight_api, "PAUSES", (0, 0))


def memories(count):
    return [memory(f"m{number}") for number in range(count)]


def listed(url):
    """Return the items that a server gives, and the code of the failure after them."""
    options, items = Settings(hindsight_url=url, only=("hindsight",)), []

    async def run():
        async for item in reading.split(discover(options).origins[0], options):
            items.append(item)

    try:
        anyio.run(run)
    except SourceError as error:
        return items, error.code
    return items, None


def names(url):
    items, failure = listed(url)
    assert failure is None
    return [(session.project, session.id) for session in map(finished, items)]


def test_a_memory_is_one_message_of_the_assistant():
    edited = memory("m", "Retry thrice.", edited_at="2026-09-02T12:00:00+02:00")
    with HindsightServer({"shop": [edited]}) as server:
        [item], _ = listed(server.url)
    session = finished(item)
    assert [(m.role, m.text) for m in session.messages] == [("assistant", "Retry thrice.")]
    assert (session.record_type, session.format) == ("memory", "api")
    assert session.created_at == "2026-09-01T10:00:00.000Z"
    assert session.updated_at == "2026-09-02T10:00:00.000Z"


@needs_shared
def test_keys_equal_the_v19_ledger():
    replies = json.loads((SHARED / "conformance/hindsight-replies.json").read_bytes())
    with HindsightServer() as server:
        server.intercept = lambda request: (200, replies[request.path], {})
        items, failure = listed(server.url)
    ours = {
        (hash_identifier(s.project), hash_identifier(s.id), s.content_hash, s.updated_at)
        for s in map(finished, items)
    }
    assert failure is None
    assert ours == {
        (row["project_key"], row["session_hash"], row["content_hash"], row["updated_at"])
        for row in rows(SHARED / "conformance/ledger-v19/manifest.jsonl")
        if row["tool"] == "hindsight"
    }


def test_the_hash_is_of_what_javascript_would_write():
    sent = rb'{"id":"m", "text":"\u00e9\/\ud83d\u001f", "x":{"b":1.0,"10":1e21,"9":1e-7,"c":-0.0}}'
    written = r'{"id":"m","text":"é/\ud83d\u001f","x":{"9":1e-7,"10":1e+21,"b":1,"c":0}}'
    with HindsightServer({"shop": []}) as server:
        page = (200, b'{"items":[%b],"total":1}' % sent, {})
        server.intercept = lambda request: "memories" in request.path and page
        [item], _ = listed(server.url)
    assert finished(item).content_hash == sha256(written.encode()).hexdigest()
    assert texts(finished(item)) == ["é/\ufffd\x1f"]


@pytest.mark.skipif(not shutil.which("node"), reason="no node")
def test_stringify_agrees_with_node():
    documents = []
    strings = st.text(st.characters(), max_size=5) | st.integers(-1, 2**33).map(str)
    leaves = st.floats(allow_nan=False, allow_infinity=False) | st.integers() | strings

    @settings(max_examples=150)
    @given(st.dictionaries(strings, st.lists(leaves | st.none() | st.booleans(), max_size=6)))
    def collect(document):
        documents.append(document)

    collect()
    sent = json.dumps([*documents, 1e-6, 123456789e13, 10**400, "\udc00\ud83d\x7f\u2028"])
    script = "process.stdout.write(JSON.stringify(JSON.parse(fs.readFileSync(0, 'utf8'))))"
    written = subprocess.run(["node", "-e", script], input=sent.encode(), capture_output=True)
    assert stringify(json.loads(sent)) == written.stdout


def test_both_lists_are_paged_whatever_size_the_server_allows():
    banks = {f"bank{number}": memories(7) for number in range(5)}
    with HindsightServer(banks, page_cap=3) as server:
        assert names(server.url) == [(bank, f"m{n}") for bank in banks for n in range(7)]


def test_an_older_server_gives_all_banks_and_no_total():
    with HindsightServer({"shop": memories(1)}) as server:
        banks = (200, {"banks": [{"bank_id": "shop"}]}, {})
        server.intercept = lambda request: request.path.endswith("/banks") and banks
        assert names(server.url) == [("shop", "m0")]


@pytest.mark.parametrize("bank", ["a/b", "a b?c#d", "50%25", "银行", ".."])
def test_a_bank_id_is_one_segment_of_the_path(bank):
    with HindsightServer({bank: [memory("x/y")]}, prefix="/api%2Fv/hind") as server:
        assert names(f"{server.url}/") == [(bank, "x/y")]


@pytest.mark.parametrize("change", ["reverse", "insert", "delete"])
def test_pages_that_shift_lose_and_double_nothing(change):
    bank = memories(6)

    def shift(request):
        if len(server.requests) == 3:
            edits = {"reverse": bank[::-1], "insert": [memory("new"), *bank], "delete": bank[1:]}
            bank[:] = edits[change]

    with HindsightServer({"shop": bank}, page_cap=4) as server:
        server.intercept = shift
        found = [name for _, name in names(server.url)]
    assert len(found) == len(set(found))
    assert set(found) >= {each["id"] for each in bank}


def test_a_listing_that_stays_short_is_a_failure():
    with HindsightServer({"shop": []}) as server:
        page = (200, {"items": memories(2), "total": 10**9}, {})
        server.intercept = lambda request: "memories" in request.path and page
        items, failure = listed(server.url)
    assert (len(items), failure) == (2, "listing_incomplete")


def test_a_failure_on_page_three_spares_the_rest():
    with HindsightServer({"a": memories(6), "b": memories(1)}, page_cap=2) as server:
        server.intercept = lambda request: request.offset == 4 and (500, {"detail": "x"}, {})
        items, failure = listed(server.url)
    assert [item.part for item in items] == ["a/m0", "a/m1", "a/m2", "a/m3", "b/m0"]
    assert failure == "server_error"
    assert sum(request.offset == 4 for request in server.requests) == 3


def test_a_bad_memory_costs_only_itself():
    bank = [None, {"text": "no id"}, memory("odd", 7), memory("good", date=[1])]
    with HindsightServer({"shop": bank}) as server:
        items, failure = listed(server.url)
    assert (len(items), failure) == (4, None)
    for item in items[:3]:
        with pytest.raises(SourceError, match="format"):
            finished(item)
    assert texts(finished(items[3])) == [bank[3]["text"]]


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(as_date, monkeypatch):
    pauses = []

    async def sleep(seconds):
        pauses.append(seconds)

    monkeypatch.setattr(hindsight_api.anyio, "sleep", sleep)
    wait = formatdate(time.time() + 20, usegmt=True) if as_date else 20
    with HindsightServer({"shop": memories(1)}) as server:
        server.intercept = lambda _: len(server.requests) == 1 and (429, {}, {"Retry-After": wait})
        assert names(server.url) == [("shop", "m0")]
    assert 10 < max(pauses) <= 20


def test_a_server_that_asks_for_a_long_rest_is_left_alone():
    with HindsightServer({"a": [], "b": []}) as server:
        busy = (503, {}, {"Retry-After": 3600})
        server.intercept = lambda request: "memories" in request.path and busy
        assert listed(server.url) == ([], "server_error")
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ((200, b"<html>", {}), "wrong_format"),
        ((200, {"banks": 1}, {}), "wrong_format"),
        ((200, b"[" * 100_000, {}), "wrong_format"),
        ((200, b"plain", {"Content-Encoding": "gzip"}), "server_error"),
        ((404, {}, {}), "server_error"),
        ((302, {}, {"Location": "/again"}), "server_error"),
        ((403, {}, {}), "server_refused_key"),
    ],
)
def test_a_useless_reply_is_named(reply, code):
    with HindsightServer() as server:
        server.intercept = lambda _: reply
        assert listed(server.url) == ([], code)


def test_a_silent_server_times_out(monkeypatch):
    monkeypatch.setattr(hindsight_api, "REPLY_SECONDS", 0.05)
    done = threading.Event()
    with HindsightServer() as server:
        server.intercept = lambda _: not done.wait()
        assert listed(server.url) == ([], "server_unreachable")
        done.set()


@pytest.mark.parametrize("variable", ["HINDSIGHT_API_KEY", "HINDSIGHT_API_TOKEN"])
def test_the_key_is_sent(variable, monkeypatch):
    with HindsightServer({"shop": memories(1)}, key="open-sesame") as server:
        assert listed(server.url) == ([], "server_refused_key")
        monkeypatch.setenv(variable, "open-sesame\r\n")
        assert names(server.url) == [("shop", "m0")]


def test_the_key_does_not_follow_a_redirect_elsewhere(monkeypatch):
    monkeypatch.setenv("HINDSIGHT_API_KEY", "open-sesame")
    with HindsightServer({"shop": memories(1)}) as other, HindsightServer() as server:
        server.intercept = lambda request: (307, {}, {"Location": other.url + request.path})
        assert names(server.url) == [("shop", "m0")]
    assert {request.authorization for request in server.requests} == {"Bearer open-sesame"}
    assert {request.authorization for request in other.requests} == {None}


def test_secrets_in_the_url_are_used_but_never_shown(caplog):
    caplog.set_level(logging.INFO)
    with HindsightServer({"shop": memories(1)}) as server:
        url = server.url.replace("//", "//ann:open%2Fsesame@") + "?tenant=sesame"
        [item], _ = listed(url)
    assert {(r.authorization, r.query["tenant"]) for r in server.requests} == {
        (f"Basic {b64encode(b'ann:open/sesame').decode()}", "sesame")
    }
    assert item.path == server.url
    assert "sesame" not in f"{discover(Settings(hindsight_url=url)).places} {caplog.text}"


@pytest.mark.parametrize(
    "url", ["sesame:8888", "ftp://a:sesame@b", "http://a:1/sesame@b", "http://a:sesame", "http://["]
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(UsageError, match="--hindsight-url") as failure:
        discover(Settings(hindsight_url=url))
    assert "sesame" not in str(failure.value)


def test_it_is_read_only_when_named(monkeypatch, tmp_path):
    assert discover(Settings()).origins == []
    with HindsightServer() as server:
        monkeypatch.setenv("HINDSIGHT_API_URL", server.url)
        assert [origin.path for origin in discover(Settings()).origins] == [server.url]
        assert discover(Settings(skip_hindsight=True)).origins == []
        assert discover(Settings(home=(tmp_path,))).origins == []
