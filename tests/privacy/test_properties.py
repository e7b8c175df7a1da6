from concurrent.futures import ThreadPoolExecutor

from hypothesis import given, settings
from hypothesis import strategies as st

from asyncingest.conversation import Message
from asyncingest.knowledge.episodes import MAX_EPISODE, cut
from asyncingest.privacy.gate import Gate, Tally
from asyncingest.privacy.placeholders import PLACEHOLDERS
from asyncingest.settings import Rules
from tests.privacy.templates import expand, read_cases, unmarked

GATES = (Gate(), Gate(Rules({"digits": r"\d{3}"}, terms=("marta",), allow=("localhost",))))
CASES = [unmarked(expand(template)) for template in read_cases("cases.txt")]
GLUE = (
    *("", " ", "\n", "\r\n", "\0", "\\", '"', "'", "`", "=", ": ", "/", "@", "|", "的", "\ud83d"),
    *("[irc]", "Silent.", "<system-reminder>\n", "</system-reminder>", "```", *PLACEHOLDERS),
)

cut_cases = st.builds(lambda case, at: case[:at], st.sampled_from(CASES), st.integers(1, 120))
texts = st.lists(st.sampled_from(GLUE) | cut_cases | st.text(max_size=4), max_size=8).map("".join)
messages = st.builds(
    Message, st.sampled_from(("user", "assistant")), texts, continued=st.booleans()
)
secrets = st.sampled_from(
    ("ghp_%s", "password=%s", '{"apiKey": "%s"}', "密码是%s", "{begin}PRIVATE KEY-----\n%s", "%s")
)


@settings(max_examples=400)
@given(st.sampled_from(GATES), texts)
def test_redacting_twice_equals_redacting_once(gate, text):
    once = gate.redact(text)
    assert gate.redact(once) == once


@settings(max_examples=200)
@given(st.sampled_from(GATES), st.lists(messages, max_size=5))
def test_a_message_is_admitted_once_and_for_all_whatever_its_neighbours(gate, chunk):
    admitted = gate.admit(chunk, Tally())
    assert admitted == [kept for message in chunk for kept in gate.admit([message], Tally())]
    tally = Tally()
    assert gate.admit(admitted, tally) == admitted
    assert tally == Tally()


@given(secrets, st.integers(0, 999), st.integers(-90, 20), texts)
def test_planted_secret_survives_nowhere_wherever_the_cut_falls(shape, seed, offset, after):
    core = expand("{a36}", seed)
    filler = ("some words " * 800)[: MAX_EPISODE + offset]
    message = Message("user", f"{filler} {expand(shape) % core} and then {after} {filler}")
    stored = "".join(episode.text for episode in cut(GATES[0].admit([message], Tally())))
    assert "some words" in stored
    assert not any(core[at : at + 8] in stored for at in range(len(core) - 7))


def test_a_chain_in_which_each_replacement_uncovers_the_next_costs_only_its_line():
    chain = "fe80::1.10.0.0.1" * 500
    assert GATES[0].redact(f"Before.\n{chain}\nAfter.") == "Before.\n<REDACTED_TOKEN>\nAfter."


def test_a_chain_that_outlasts_its_lines_costs_the_text(monkeypatch):
    monkeypatch.setattr("asyncingest.privacy.gate._MOST_ROUNDS", 0)
    assert GATES[0].redact("Before.\nat 10.0.0.1\nAfter.") == "<REDACTED_TOKEN>"


def test_threads_that_share_a_gate_get_the_same_results():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(GATES[1].redact, CASES)) == list(map(GATES[1].redact, CASES))
