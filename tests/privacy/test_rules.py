import json
import runpy
from types import SimpleNamespace

import pytest
import re2

from asyncingest.privacy.gate import Gate, Tally
from asyncingest.privacy.placeholders import PLACEHOLDERS
from asyncingest.privacy.scanner import RULES, Scanner
from tests.privacy.templates import expand, is_right, read_cases, unmarked
from tests.support import SHARED, needs_shared, rows

GATE = Gate()


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_rule_does_what_its_examples_show(rule):
    tally = Tally()
    for case in map(expand, rule.examples):
        redacted = GATE.redact(unmarked(case), tally)
        assert is_right(case, redacted), (case, redacted)
    assert rule.name in tally.redactions


@pytest.mark.parametrize(
    "frame", ["%s", "Look at this:\n%s\n\nAny idea?", "请看：\r\n%s\r\n\r\n谢谢"]
)
def test_marked_parts_go_and_all_else_stays(frame):
    cases = [frame.replace("%s", expand(template)) for template in read_cases("cases.txt")]
    results = {case: GATE.redact(unmarked(case)) for case in cases}
    assert {case: text for case, text in results.items() if not is_right(case, text)} == {}


def test_redacts_credentials_identity_hosts_paths_and_private_repositories():
    case = expand(
        "«{begin}PRIVATE KEY-----\nsecret-material\n{end}PRIVATE KEY-----»\n"
        "postgres://«marta:dsn-secret»@db.example.com/shop redis://:«redis-secret»@«localhost»:6379\n"
        "«git@github.com:marta/shop.git» «marta@example.com» «marta@workstation»\n"
        "api_key=«plain-api-value» «sk-{a16}» «AKIA{r16}» «ghp_{a16}» «xoxb-{d16}»\n"
        "Bearer «{l12}» and Basic «{a11}=»\n"
        "token=«tokenvalue» secret: «s3cr3t» secretkey=«abc12345» passwd=«hunter2»\n"
        '{"password":"«json-secret»","cookie":"sid=«cookie-secret»","api_key":"«json-api-key»"}\n'
        'password="«before\\"escaped-suffix»"\n'
        "«10.1.2.3» «127.0.0.1» «192.168.1.9» «172.16.0.1» «172.31.9.9» [«::1»] «fc00::1»\n"
        "«fd12:3456::1» «fe80::1» «febf::2» «db.internal» «nas.local» «tv.lan» «wiki.corp»\n"
        "«\\\\server\\share\\plan.txt» «C:\\Users\\marta\\plan.txt» «/home/marta/shop»\n"
        "«/Users/marta/shop» «~/shop/notes» file:«///home/marta/a.txt» «/srv/shop/app.log»\n"
        "tokens_saved=42 token_count=10"
    )
    redacted = GATE.redact(unmarked(case))
    assert is_right(case, redacted), redacted
    assert [placeholder for placeholder in PLACEHOLDERS if placeholder not in redacted] == []


def test_each_kind_of_value_gets_its_own_placeholder_and_is_counted_by_rule():
    tally = Tally()
    text = expand("api_key={h32} token={h32} password={p} GH=ghp_{a36} in /srv/shop/a.py")
    assert GATE.redact(text, tally) == (
        "api_key=<REDACTED_API_KEY> token=<REDACTED_TOKEN> password=<REDACTED_PASSWORD> "
        "GH=<REDACTED_TOKEN> in <PRIVATE_PATH>"
    )
    assert tally.redactions == {"named_secret": 3, "github_token": 1, "path": 1}


def test_a_crowd_of_names_is_replaced_unread_but_a_list_or_data_stays():
    assert GATE.redact("key|" * 500 + "\nnext") == "key<REDACTED_TOKEN>\nnext"
    for text in ("password|secret|token|api_key|" * 8, '{"key":1},' * 500):
        assert GATE.redact(text) == text


def test_lone_surrogates_and_nul_do_not_shift_a_redaction():
    assert GATE.redact("\ud83d é\n\0\n🙂 password=hunter2 x") == (
        "\ud83d é\n\0\n🙂 password=<REDACTED_PASSWORD> x"
    )


def test_every_rule_runs_when_the_set_of_triggers_gives_up(monkeypatch):
    scanner = Scanner()
    # What RE2 answers when its DFA is out of memory.
    monkeypatch.setattr(re2.Set, "Match", lambda self, data: None)
    assert "path" in {finding[1] for finding in scanner.findings("in /srv/shop/a.py") if finding}


@pytest.mark.parametrize("beneath", [None, SimpleNamespace(Match=lambda *_: [(-1, -1)])])
def test_a_release_of_re2_with_other_internals_is_used_through_its_public_face(
    monkeypatch, beneath
):
    compiled = re2.compile
    monkeypatch.setattr(
        re2,
        "compile",
        lambda *args: SimpleNamespace(search=compiled(*args).search, _regexp=beneath),
    )
    findings = Scanner().findings("é\nin /srv/shop/a.py\nat 10.1.2.3")
    assert [name for _, name in findings] == ["path", "private_address"]


@needs_shared
def test_shared_cases_are_clean_and_whole():
    wrong = []
    for case in runpy.run_path(str(SHARED / "redaction_cases.py"))["generate"](1):
        redacted = GATE.redact(case["text"])
        leaked = any(part in redacted for part in case["must_go"])
        if leaked or not all(part in redacted for part in case["must_stay"]):
            wrong.append(json.dumps([case["kind"], redacted], ensure_ascii=False))
    assert wrong == []


@needs_shared
def test_text_that_the_original_redacted_is_left_alone():
    texts = [row["text"] for row in rows(SHARED / "conformance/ledger-v19/candidates.jsonl")]
    assert texts
    assert list(map(GATE.redact, texts)) == texts


@pytest.mark.parametrize("name", ["token", "client_secret", "API key", "JWT", "pwd", "密钥"])
def test_a_name_gives_a_secret_away_in_any_phrasing(name):
    phrasings = (
        *("%s=«V»", "%s: «V»", "%s «V»", "%s\n«V»", "**%s** `«V»`", "%s — «V»", "%s != '«V»'"),
        *("the %s for the VPN is «V»", "set the %s to «V»", "%s should be «V»"),
        *("%s就是«V»", "%s换成«V»", "%s「«V»」", "%s（«V»）"),
    )
    cases = [
        expand(phrasing.replace("«V»", f"«{value}»") % name)
        for phrasing in phrasings
        for value in ("{h32}", "Otter{d4}!")
    ]
    assert [case for case in cases if not is_right(case, GATE.redact(unmarked(case)))] == []
