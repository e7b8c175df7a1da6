import os
import re
import subprocess
import sys
from hashlib import sha256
from unicodedata import normalize

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asyncingest.knowledge import chinese, english
from asyncingest.knowledge.cues import expand
from asyncingest.knowledge.describe import describe, fingerprint
from asyncingest.privacy.placeholders import PLACEHOLDERS
from tests.support import SHARED, needs_shared, rows

SOLVED = """[user] After upgrading to Node 20 and vite@5.1.2 the dev server crashes on start.

```
Error: listen EADDRINUSE: address already in use :::5173
    at Server.setupListenHandle (node:net:1872:16)
```
[assistant] Let me check which process holds the port before changing anything.
[assistant] Fixed by moving the server to port 5174.
[user] Still failing in the same way.
[assistant] ## Root cause

The watcher plugin starts a second server on the same port.

## Fix

- Register the watcher plugin only once, in `vite.config.ts`
- Added a guard in `plugins/watch.ts`

I ran `pnpm test --filter web` and all 52 tests pass. This only applies to the dev server.
It does not affect production builds. One caveat: hot reload is slower.
To roll back, restore the plugin entry.
Lesson: register a plugin once. I'm not sure why CI never hit it."""

SOLVED_IN_CHINESE = """[user] 升级到Python 3.12之后，订单服务启动报错：\
ImportError: no module named imp，怎么办？
[assistant] 尝试了降级依赖，但是没有效果。问题出在订单插件还在导入imp。把imp改成importlib即可解决。\
运行 `pytest -q`，32个测试全部通过。如需回滚，还原订单插件。"""

JAVASCRIPT_SPACE = "[\t\n\v\f\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]+"


def fields(text):
    return describe(text)[0]


def contract_fingerprint(text):
    plain = re.sub(JAVASCRIPT_SPACE, " ", normalize("NFKC", text).lower()).strip(" ")
    return sha256(plain.encode()).hexdigest()


@needs_shared
def test_fingerprints_equal_the_originals():
    candidates = rows(SHARED / "conformance/ledger-v19/candidates.jsonl")
    assert [fingerprint(row["text"]) for row in candidates] == [
        row["fingerprint"] for row in candidates
    ]


def test_fingerprint_follows_the_contract_for_every_character():
    points = [*range(0x5000), *range(0x9F00, 0xD800), *range(0xF900, 0x10000)]
    for point in [*points, *range(0x1F000, 0x1FB00)]:
        text = f"E{chr(point)} Z"
        assert fingerprint(text) == contract_fingerprint(text), hex(point)


def test_each_field_comes_from_the_sentence_that_supports_it():
    found = msgspec.structs.asdict(fields(SOLVED))
    opening = "After upgrading to Node 20 and vite@5.1.2 the dev server crashes on start."
    expected = {
        "language": "en",
        "user_goal": opening,
        "technical_environment": ["Node.js", "Vite"],
        "software_versions": ["Node 20", "vite@5.1.2"],
        "symptoms": [opening, "Still failing in the same way."],
        "error_messages": ["Error: listen EADDRINUSE: address already in use :::5173"],
        "trigger_conditions": [opening],
        "investigation_steps": [
            "Let me check which process holds the port before changing anything."
        ],
        "attempted_solutions": ["Fixed by moving the server to port 5174."],
        "failed_solutions": ["Fixed by moving the server to port 5174."],
        "root_cause": "The watcher plugin starts a second server on the same port.",
        "final_solution": "Register the watcher plugin only once, in `vite.config.ts`",
        "changes": ["Added a guard in `plugins/watch.ts`"],
        "validation_commands": ["pnpm test --filter web"],
        "validation_results": ["I ran `pnpm test --filter web` and all 52 tests pass."],
        "applicability": ["This only applies to the dev server."],
        "non_applicability": ["It does not affect production builds."],
        "risks_side_effects": ["One caveat: hot reload is slower."],
        "rollback": ["To roll back, restore the plugin entry."],
        "reusable_lessons": ["Lesson: register a plugin once."],
        "unresolved_questions": ["I'm not sure why CI never hit it."],
        "evidence": ["problem", "cause", "fix", "check"],
        "conclusion_status": "verified",
    }
    assert {name: found[name] for name in expected} == expected
    assert {"server", "plugin"} <= set(found["topic_keys"][:4])


def test_chinese_fields():
    found = fields(SOLVED_IN_CHINESE)
    assert found.language == "zh"
    assert "订单" in found.topic_keys[:3]
    assert found.software_versions == ["Python 3.12"]
    assert found.error_messages == ["ImportError: no module named imp"]
    assert found.failed_solutions == ["尝试了降级依赖，但是没有效果。"]
    assert found.root_cause == "问题出在订单插件还在导入imp。"
    assert found.final_solution == "把imp改成importlib即可解决。"
    assert found.validation_commands == ["pytest -q"]
    assert found.rollback == ["如需回滚，还原订单插件。"]
    assert found.evidence == ["problem", "cause", "fix", "check"]


@pytest.mark.parametrize(
    "reply",
    [
        "The race in the scheduler is not fixed yet.",
        "It isn’t resolved by the new scheduler lock.",
        "The integration tests do not pass.",
        "The race in the scheduler remains to be solved.",
        "Do the integration tests pass on your side?",
        "If the tests pass, we can ship it.",
        "Let me verify that the tests pass now.",
        "I haven't found the root cause. We can look tomorrow.",
        "This is not caused by the scheduler lock.",
        "The test passes a fixed width to the renderer.",
        "如果测试通过就可以上线了。",
        "单元测试没有通过，还没有修复。",
    ],
)
def test_denials_questions_and_plans_are_not_results(reply):
    found = fields(f"[user] Look at the scheduler.\n[assistant] {reply}")
    assert (found.root_cause, found.final_solution, found.validation_results) == ("", "", [])


@pytest.mark.parametrize(
    ("text", "errors"),
    [
        ('It fails with "lockfile is out of date" here.', ["lockfile is out of date"]),
        ("I get `KeyError: 'id'` on save.", ["KeyError: 'id'"]),
        ("see\na.ts(3,1): error TS2304: No name 'x'.", ["a.ts(3,1): error TS2304: No name 'x'."]),
        ("see\n```\nerror[E0502]: cannot borrow\n```", ["error[E0502]: cannot borrow"]),
        ("Improve the error handling (error colours too) and catch ValueError.", []),
        ('see\n```js\nlog("Error: " + e)\nfunction f(error: Error) {\n```', []),
    ],
)
def test_error_messages_are_error_text(text, errors):
    assert fields(f"[user] {text}").error_messages == errors


@pytest.mark.parametrize(
    ("text", "commands"),
    [
        ("Run:\n```sh\nnpm install\ncd web && npm test  # all\n```", ["cd web && npm test"]),
        ("Now go test ./... passes.", ["go test ./..."]),
        ("To verify, run:\n```bash\n./smoke.sh staging\n```", ["./smoke.sh staging"]),
        ("pytest fixtures live beside `jest.config.js`.", []),
        ("```sh\npip install pytest\ncurl -O https://example.com/a.zip\n```", []),
    ],
)
def test_validation_commands_are_checks(text, commands):
    assert fields(f"[assistant] {text}").validation_commands == commands


def test_the_last_fix_is_the_solution():
    found = fields(
        "[user] The import deadlocks.\n[assistant] The fix is to sort the ids first.\n"
        "[assistant] On reflection, the real fix is a single transaction."
    )
    assert found.final_solution == "On reflection, the real fix is a single transaction."


def test_a_change_made_before_the_error_is_not_its_solution():
    found = fields(
        "[user] Add a retry setting.\n[assistant] I added a retry setting to the client.\n"
        "[user] ouch\nTypeError: retries is undefined"
    )
    assert (found.final_solution, found.evidence) == ("", ["problem"])


def test_advice_becomes_the_solution_once_the_user_confirms_it():
    asked = "[user] The import hangs.\n[assistant] Try raising the pool size to twenty."
    assert fields(asked).final_solution == ""
    assert fields(asked + "\n[user] That worked.").final_solution.startswith("Try raising")


def test_a_check_that_later_fails_verifies_nothing():
    found = fields(SOLVED + "\n[assistant] After the merge 3 tests failed.")
    assert "check" not in found.evidence


def test_solved_problems_rank_above_open_ones_and_those_above_chatter():
    texts = (SOLVED, "[user] The export crashes.", "[user] hi\n[assistant] Hello! How are you?")
    solved, unsolved, chatter = (fields(text).scores for text in texts)
    assert solved.relevance > unsolved.relevance > chatter.relevance
    assert solved.confidence > unsolved.confidence > chatter.confidence


def test_topics_are_the_subject_and_not_the_first_words():
    found = fields(
        "[user] alright, please read <PRIVATE_PATH> and tell me why retry_budget ignores jitter\n"
        "[assistant] In backoff.py, retry_budget drops the jitter at 3fa9c21. See backoff.py."
    )
    assert set(found.topic.split(" / ")) == {"retry_budget", "jitter", "backoff.py"}


CUES = [p for table in (english.CUES, chinese.CUES) for c in table.values() for p in expand(c)[:6]]
MARKS = [*" \n`\"'“”.:：。?é🙂(", "\n```", "\n[user] ", "\n[assistant] ", "\n- ", ". ", "x" * 110]
word_salad = st.lists(
    st.sampled_from(CUES) | st.sampled_from(MARKS) | st.sampled_from([" ", *PLACEHOLDERS]),
    min_size=10,
    max_size=80,
).map("".join)


@settings(max_examples=300)
@given(word_salad)
def test_fields_are_short_excerpts_with_whole_placeholders(text):
    found = msgspec.structs.asdict(fields(text))
    derived = {"fingerprint", "topic", "topic_keys", "summary", "language", "evidence"}
    derived |= {"technical_environment", "conclusion_status", "confidence", "scores"}
    for name in found.keys() - derived:
        for value in [found[name]] if isinstance(found[name], str) else found[name]:
            assert value.removesuffix("…") in text
            assert len(value) <= 240
            assert value.count("<") == sum(map(value.count, PLACEHOLDERS)) == value.count(">")


def test_every_process_gives_the_same_result():
    program = (
        "import sys; from asyncingest.knowledge.describe import describe;"
        "print(ascii(describe(sys.argv[1])))"
    )
    text = f"{SOLVED}\n{SOLVED_IN_CHINESE}"
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        output = subprocess.check_output([sys.executable, "-c", program, text], env=environment)
        assert output.decode().strip() == ascii(describe(text))
