import json
import subprocess

import pytest

from asyncingest.privacy import stream
from asyncingest.privacy.gate import Gate, Tally
from tests.privacy.templates import expand
from tests.support import COMMAND, cli


def redact_bytes(data):
    return subprocess.run([*COMMAND, "redact"], input=data, capture_output=True, timeout=120)


def test_standard_input_comes_out_byte_for_byte_but_for_its_secrets():
    result = redact_bytes(b"\xef\xbb\xbfpassword=hunter2\r\ncaf\xe9 at 10.0.0.7")
    assert result.stdout == b"\xef\xbb\xbfpassword=<REDACTED_PASSWORD>\r\ncaf\xe9 at <PRIVATE_HOST>"
    assert b"hunter2" not in result.stderr


def test_files_are_redacted_with_the_configured_rules_and_left_unchanged(tmp_path):
    (tmp_path / "asyncingest.toml").write_text('[privacy]\nterms = ["Northwind"]\n')
    (tmp_path / "a.txt").write_text("for Northwind\n")
    result = cli("redact", "--json", "a.txt")
    assert json.loads(result.stdout) == {
        "text": "for <REDACTED_TOKEN>\n",
        "redactions": {"user_term": 1},
    }
    assert (tmp_path / "a.txt").read_text() == "for Northwind\n"


def test_utf16_is_refused_rather_than_passed_through():
    result = redact_bytes("password=hunter2".encode("utf-16"))
    assert (result.returncode, result.stdout) == (1, b"")
    assert b"UTF-16" in result.stderr


@pytest.mark.parametrize(
    "secret",
    [
        "{begin}RSA PRIVATE KEY-----\n{b64}\n{b64}\n{b8}\n{end}RSA PRIVATE KEY-----\n",
        "| user | password |\n|---|---|\n" + "| admin | swordfish |\n" * 30,
        "- name: DB_PASSWORD\n  value: swordfish\n",
    ],
)
def test_no_chunk_boundary_lets_a_multi_line_secret_through(secret, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK", 400)
    monkeypatch.setattr(stream, "LOOKAHEAD", 200)
    gate = Gate()
    for lines in range(0, 120, 3):
        text, whole, tally = "a\n" * lines + expand(secret) + "more\n" * 400, Tally(), Tally()
        blocks = (text[at : at + 50] for at in range(0, len(text), 50))
        pieces = list(stream.redact_stream(gate, blocks, tally))
        assert len(pieces) > 1
        assert "".join(pieces) == gate.redact(text, whole) != text
        assert tally == whole
