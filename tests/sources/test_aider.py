"""Aider's chat history."""

import re
import shutil
from pathlib import Path

import pytest

from asyncingest.errors import SourceError
from asyncingest.sources.tools import aider
from tests.sources.formats import HIDDEN, keys_and_texts, put, read_all, texts
from tests.support import ANSWER, ASK, SHARED, needs_shared

NAME = ".aider.chat.history.md"


def start(time="10:00:00"):
    return f"\n# aider chat started at 2026-09-01 {time}\n\n" + tool(f"aider -m a\n\n{HIDDEN}")


def tool(text):
    return f"> {text}  \n"


def user(text):
    return "\n" + "".join(f"#### {line}  \n" for line in text.split("\n"))


def reply(text):
    return f"\n{text}\n\n" + tool("Tokens: 9 sent, 2 received.")


RUN = start() + user(ASK) + reply(ANSWER)


def read(text):
    data = text if isinstance(text, bytes) else text.encode()
    return [session for _, session in read_all(paths=(put(Path.cwd(), f"shop/{NAME}", data),))]


def test_each_run_is_a_source_that_later_runs_leave_alone(tmp_path):
    [alone] = read(RUN)
    first, twin, last = read(RUN + RUN + start("11:00:00") + user("Again?"))
    assert first == alone
    assert (first.project, first.project_path) == ("shop", str(tmp_path / "shop"))
    assert [(m.role, m.text, m.line) for m in first.messages] == [
        ("user", ASK, 8),
        ("assistant", ANSWER, 10),
    ]
    assert len({first.id, twin.id, last.id}) == 3
    assert (last.created_at, last.messages[0].line) == ("2026-09-01T11:00:00", 32)


@pytest.mark.parametrize("saved", ["as written", "for Windows", "without trailing spaces"])
def test_a_replys_own_headings_and_quotations_stay_in_it(saved):
    answer = "Two causes.\n\n#### First\n\n> A quotation\n\n```md\n#### In code\n> too\n```\nDone."
    text = start() + user("One\n\n  two") + reply(answer) + tool(HIDDEN) + user(ASK)
    if saved == "for Windows":
        text = "\ufeff" + text.lstrip().replace("\n", "\r\n")
    elif saved == "without trailing spaces":
        text = re.sub(r" +\n", "\n", text)
    assert texts(read(text)[0]) == ["One\n\n  two", answer, ASK]


def test_hard_line_breaks_in_a_reply_are_not_aiders_marks():
    answer = "> Quoted\n\n#### First  \nDo it.\n\n> One  \n> Two"
    assert texts(read(start() + user(ASK) + reply(answer))[0]) == [ASK, answer]


def test_an_interrupted_reply_ends_at_the_next_prompt():
    [session] = read(start() + user(ASK) + "\n```py\nx = 1\n\n" + user("Stop.") + reply(ANSWER))
    assert texts(session) == [ASK, "```py\nx = 1", "Stop.", ANSWER]


def test_only_visible_prose_is_read():
    [session] = read(
        start()
        + user(f"/run {HIDDEN}")
        + tool(f"Output:\n\n{HIDDEN}\n\n{HIDDEN}")
        + user("<blank>")
        + user(f"/architect {ASK}")
        + user(ASK)
        + reply(f"<thinking-content-7b>\n{HIDDEN}\n</thinking-content-7b>\n\n{ANSWER}")
        + user("Add file to the chat? (Y)es/(N)o/(A)ll [Yes]: a")
        + user(ANSWER)
        + f"\n<thinking-content-7b>\n{HIDDEN}\n\n"
        + tool(f"Tokens: 9 sent.\nCost: {HIDDEN}")
        + user("/ask Why?")
        + user("/etc/hosts is wrong")
    )
    assert texts(session) == [ASK, ANSWER, "Why?", "/etc/hosts is wrong"]
    assert session.dropped == {"command": 4, "agent_prompt": 1}


def test_a_history_whose_start_was_cut_is_kept():
    headless, whole = read(user("Caf").encode().replace(b"Caf", b"Caf\xe9") + RUN.encode())
    assert (texts(headless), texts(whole)) == (["Caf\ufffd"], [ASK, ANSWER])


@pytest.mark.parametrize("data", [b"# Notes\n", RUN.encode("utf-16"), RUN.replace("\n", "\r")])
def test_a_file_of_another_format_fails_by_name(data):
    with pytest.raises(SourceError, match="format"):
        read(data)
    assert read(b"\n") == []


@pytest.mark.parametrize("folder", [".", "shop"])
def test_keys_are_the_same_in_an_archive(tmp_path, folder):
    put(tmp_path, f"home/shop/{NAME}", RUN.encode())
    archive = Path(shutil.make_archive("shop", "gztar", tmp_path / "home" / folder))
    assert keys_and_texts(paths=(archive,)) == keys_and_texts(home=(tmp_path / "home",)) != []


def test_projects_near_home_are_searched(tmp_path, monkeypatch):
    near = ["src/github.com/ann/shop", "Documents/notes"]
    for folder in (*near, "a/b/c/d/e", ".cache/x", "node_modules/x", "repo/inner"):
        put(tmp_path, f"{folder}/{NAME}", RUN.encode())
    put(tmp_path, "repo/.git/HEAD", b"")

    def projects(**options):
        return sorted(session.project for _, session in read_all(**options))

    assert projects(home=(tmp_path,)) == ["notes", "shop"]
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    assert projects() == ["shop"]
    monkeypatch.setattr(aider, "_GLANCE_ENTRIES", 3)
    assert projects() == []
    (tmp_path / ".aider").mkdir()
    monkeypatch.setenv("AIDER_CHAT_HISTORY_FILE", str(put(tmp_path, "x/log", RUN.encode())))
    assert projects() == ["notes", "shop", "x"]


@needs_shared
def test_the_samples_agree_with_a_count_by_patterns():
    found = read_all(home=(SHARED / "samples/home",), only=("aider",))
    assert len({item.path for item, _ in found}) == len([*SHARED.glob(f"samples/home/*/*/{NAME}")])
    for item, session in found:
        text = Path(item.path).read_text("utf-8")
        roles = [message.role for message in session.messages]
        assert roles.count("user") == len(re.findall(r"\n\n#### [^/!<]", text))
        assert roles.count("assistant") == text.count("\n> Tokens: ")
        assert not re.search(r"thinking-content|Tokens: |Aider v", "".join(texts(session)))
