import pytest

from asyncingest.conversation import Message
from asyncingest.errors import UsageError
from asyncingest.privacy.gate import Gate, Tally
from asyncingest.settings import Rules

GONE = "<REDACTED_TOKEN>"


def test_terms_go_however_they_are_written_and_are_counted_without_being_named():
    gate, tally = Gate(Rules(terms=("Café Nord", "北方银行", "KV"))), Tally()
    text = "CAFÉ NORD, cafe\u0301_nord_db, CaféNordClient, 给北方银行的, KV and kvetch"
    [message] = gate.admit([Message("user", text)], tally)
    assert message.text == f"{GONE}, {GONE}_db, {GONE}Client, 给{GONE}的, {GONE} and kvetch"
    assert tally.redactions == {"user_term": 5}


def test_pattern_removes_its_match_or_its_secret_group():
    patterns = {"ticket": r"CASE-\d+", "badge": r"badge (?P<secret>\d+)"}
    tally = Tally()
    assert Gate(Rules(patterns)).redact("é CASE-12, badge 77", tally) == f"é {GONE}, badge {GONE}"
    assert tally.redactions == {"ticket": 1, "badge": 1}


def test_user_rules_never_eat_placeholders():
    gate = Gate(Rules({"shouting": "[A-Z_]{5,}"}, terms=("token", "private")))
    once = gate.redact("a private TOKEN at 10.0.0.7")
    assert once == gate.redact(once) == f"a {GONE} {GONE} at <PRIVATE_HOST>"


def test_allowed_value_stays_but_a_longer_secret_around_it_goes():
    gate = Gate(Rules(allow=("localhost", "help@shop.internal", "10.0.0.1")))
    assert gate.redact("localhost help@shop.internal 10.0.0.12 password=localhost99") == (
        "localhost help@shop.internal <PRIVATE_HOST> password=<REDACTED_PASSWORD>"
    )


@pytest.mark.parametrize("pattern", ["(northwind", "(?<=northwind)x", "(northwind)?", r"\b"])
def test_bad_pattern_is_refused_by_name_without_quoting_it(pattern, capfd):
    with pytest.raises(UsageError, match="`client`") as refusal:
        Gate(Rules({"client": pattern}))
    assert "northwind" not in str(refusal.value) + capfd.readouterr().err


def test_blank_term_is_refused():
    with pytest.raises(UsageError, match="blank"):
        Gate(Rules(terms=(" ",)))
