import pytest

from asyncingest.blocks import remove_blocks
from asyncingest.conversation import Message
from asyncingest.privacy.gate import Gate, Tally
from tests.support import ASK, SHARED, needs_shared, rows

GATE = Gate()

MACHINE_TEXT = {
    "recording_marker": [
        "[user] an echoed request",
        "[assistant] an echoed answer",
        "**agent**: an echoed turn",
        "**user**: an echoed turn",
        "¶user: hello",
        "¶ai: hello",
        "_thinking:_ stale internal transcript",
        "Complete the assignment that follows thoroughly: tidy the docs",
        "Picking up.\nArchived transcript scopes: all",
        "# Session update\nTwo new turns.",
        "[irc] planner: done",
    ],
    "narration": ["Opening the file. [in progress — more steps follow]"],
    "tool_envelope": ["call:files:read{path:a}", "→ read(a.py)", "Checked.\n→ ls(src) ⇒ 3 files"],
    "runtime_envelope": [
        "Parent IRC message from the lead: stop",
        "Current interruptible wait is over.",
        "Current interruptible operation stopped.",
        "[budget notice] 5 left",
        "[async-result] done",
        "(No response)",
        '[Wait interrupted by message]\n<irc from="parent">stop</irc>',
    ],
    "watchdog": [
        "Silent…",
        "Silent — the work is on track.",
        "Still context gathering",
        "The agent is mid-turn.",
        "The agent is scoping the change.",
        "The agent is reviewing its diff.",
        "The agent is gathering context.",
        "Nothing to critique.",
        "No action needed",
        "Waiting for the next update.",
        "I'll wait.",
        "No action needed at this point.",
        "The agent is mid-turn, but nothing is wrong so far.",
        "The agent is gathering context on auth.py.",
        "The agent has not made any edits yet.",
        "Still reading files; nothing to flag so far.",
        "No concerns at this point.",
        "I'll hold off until the agent makes an edit.",
    ],
    "transcript_analysis": ["This transcript's _thinking:_ lines are only summaries."],
    "nested_envelope": ["A copy:\n¶think: a plan"],
    "injected_context": [
        "<system-reminder>Use the todo list.</system-reminder>",
        "<environment_context>\n  <cwd>/srv/shop</cwd>\n</environment_context>",
        "# AGENTS.md instructions for /srv/shop\n\n<INSTRUCTIONS>\nBe brief.\n</INSTRUCTIONS>",
        "# AGENTS.md instructions for <PRIVATE_PATH>\n\n<INSTRUCTIONS>\nStored text, cut sh",
        "<command-name>/exit</command-name>\n  <command-args></command-args>",
        "<local-command-stdout></local-command-stdout>",
        '<codex_internal_context source="goal">\nGo on.\n</codex_internal_context>',
        "This session is being continued from a previous conversation. Summary: none.",
        "[Request interrupted by user for tool use]",
    ],
}


def admit(text, role="user", **fields):
    tally = Tally()
    return [m.text for m in GATE.admit([Message(role, text, **fields)], tally)], tally.dropped


@pytest.mark.parametrize(
    ("kind", "text"), [(kind, text) for kind, texts in MACHINE_TEXT.items() for text in texts]
)
def test_machine_text_is_dropped_and_counted_but_its_neighbours_stay(kind, text):
    role = "assistant" if kind in ("watchdog", "transcript_analysis") else "user"
    before, after, tally = Message("user", ASK, 1, "t"), Message("assistant", "Done.", 3), Tally()
    assert GATE.admit([before, Message(role, f"\n {text}\n", 2), after], tally) == [before, after]
    assert tally.dropped == {kind: 1}


@pytest.mark.parametrize(
    ("role", "text"),
    [
        ("user", "No action needed."),
        ("user", "Waiting for the build takes ten minutes, can we cache it?"),
        ("user", "[user]\n  name = Shop Bot\nis in my git config"),
        ("user", "Why is <system-reminder>be brief</system-reminder> in my log?"),
        ("user", "<system-reminder> opens the block and </system-reminder> closes it, right?"),
        ("user", "I see this:\n```\n<system-reminder>\nBe brief.\n</system-reminder>\n```\nWhy?"),
        ("user", "It printed [Request interrupted by user] and hung."),
        ("user", "My parser chokes on\n```\n→ read(a) ⇒ ok\n```"),
        ("user", "# AGENTS.md instructions are ignored, why?"),
        ("assistant", "Silent truncation is the bug: the column holds 255 bytes."),
        ("assistant", "The agent is reading stale config because the cache is never cleared."),
        ("assistant", "No action needed. The index already covers this query, as the plan shows."),
        ("user", "This session is being continued from my laptop, where were we?"),
        ("user", "[irc] is the section in my config, how do I set a proxy there?"),
        ("assistant", "Nothing to commit, working tree clean."),
        ("assistant", "The agent is reading the wrong config file; point it at prod.yaml."),
        ("assistant", "I'll wait for 5 seconds between retries and cap it at ten attempts."),
        ("assistant", "Waiting for the promise fixes the race."),
        ("assistant", "The agent is mid-turn when the signal comes, so the write must wait."),
        ("assistant", "word " * 160 + "\n¶think: beyond the judged length"),
    ],
)
def test_words_that_only_resemble_machine_text_stay(role, text):
    assert admit(text, role) == ([text], {})


@pytest.mark.parametrize(
    "text",
    [
        "<system-reminder>\nA ``` fence.\n</system-reminder>\n\n%s",
        "<ide_opened_file>a.py</ide_opened_file><ide_selection>x</ide_selection> %s",
        "%s\n<environment_details>\nOpen tabs\n</environment_details>",
        "%s <system-reminder>\nBe brief.\n</system-reminder>",
        "[Request interrupted by user]\n%s",
        "<command-name>/goal</command-name>\n<command-args>%s</command-args>",
        "# AGENTS.md instructions\n<INSTRUCTIONS>\nBe brief.\n</INSTRUCTIONS>\n%s",
        "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\n%s",
        "%s\n--- Content from referenced files ---\nx = 1\n--- End of content ---",
    ],
)
def test_typed_words_beside_an_injected_block_are_kept(text):
    assert admit(text % ASK) == ([ASK], {})


def test_marker_that_a_block_or_a_long_secret_hid_is_found_in_the_first_pass():
    assert admit("<system-reminder>x</system-reminder>\n[irc] done")[0] == []
    assert admit(f"/srv/{'a/' * 400}b\nArchived transcript scopes: all")[0] == []


def test_continued_message_is_redacted_but_neither_judged_nor_stripped():
    assert admit(" [irc] at 10.0.0.7 ", continued=True) == ([" [irc] at <PRIVATE_HOST> "], {})


def test_admit_keeps_line_and_time_and_leaves_its_input_alone():
    messages = [Message("user", " see 10.0.0.7\n", 4, 17), Message("user", " \n")]
    assert GATE.admit(messages, Tally()) == [Message("user", "see <PRIVATE_HOST>", 4, 17)]
    assert messages[0].text == " see 10.0.0.7\n"


def test_only_the_given_tags_are_removed():
    text = '<file name="a">\nx\n</file>\n<skill>s</skill>\n<filename>b</filename>\n<file>\nopen'
    assert remove_blocks(text, ("file",)) == text.partition("</file>\n")[2]


@needs_shared
def test_shared_filter_cases_get_their_verdict():
    for case in rows(SHARED / "filter_cases.jsonl"):
        kept, dropped = admit(case["text"], case["role"])
        assert kept == ([case["text"]] if case["verdict"] == "keep" else []), case
        assert dropped.total() == (case["verdict"] == "drop")


@pytest.mark.parametrize(("layers", "left"), [(10, ["Go on."]), (100_000, [])])
def test_layers_of_injected_text_are_peeled_only_so_far(layers, left):
    assert admit("[Request interrupted by user] " * layers + "Go on.")[0] == left
