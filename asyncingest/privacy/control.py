"""Tell the messages that agents and their runtimes exchange from the conversation.

Every pattern here is read by both RE2 and `re`, so it keeps to the syntax that they share.
"""

import re
from collections.abc import Mapping

from asyncingest.blocks import remove_blocks
from asyncingest.privacy.rule import regex

JUDGED_LENGTH = 768
# Removing a block can uncover another. Nobody types so many, and going on would be quadratic.
_MOST_LAYERS = 32
INJECTED = "injected_context"

INJECTED_TAGS = (
    # Claude Code and Factory Droid
    "system-reminder",
    "local-command-[a-z]+",
    "command-(?:name|message)",
    "bash-(?:input|stdout|stderr)",
    "ide_[a-z_]+",
    "task-notification",
    "(?:session-start|user-prompt-submit)-hook",
    # Codex
    "environment_context",
    "user_(?:instructions|shell_command|action)",
    "turn_aborted",
    "(?:subagent|agent_message_board)_notification",
    "recommended_plugins",
    "(?:codex_internal|goal)_context",
    "hook_prompt",
    # Gemini CLI, Copilot CLI, Cline
    "(?:session|hook)_context",
    "state_snapshot",
    "skill-context",
    "system_(?:reminder|notification)",
    "environment_details",
)

# Injected passages that are not one pair of tags: how the line starts, what must follow, and
# the end, which old stored text may have lost.
_PASSAGES = (
    ("# AGENTS.md instructions", r"[^\n]{0,999}\s+<INSTRUCTIONS>", "</INSTRUCTIONS>"),
    ("--- Content from referenced files ---", r"\r?\n", "--- End of content ---"),
    ("# Context from my IDE setup:", r"\r?\n", "## My request for Codex:"),
    ("[Request interrupted by user", r"[a-z ]{0,40}\]", "]"),
)

_END = r"[\s.!…。]*$"
# A watchdog's remark is one short clause. One that goes on to reason is an answer.
_CLAUSE = r"(?:[^\n.,;:!?，。；`]|\.\w){0,60}"
_REMARK = rf"{_CLAUSE}(?:[.,;] (?i:(?:but )?(?:no|nothing)|still|I'll wait)\b[^\n.,]*)?{_END}"
_QUIET = (
    r"(?i:no|nothing|on track|all good|still|the agent|agent|the work|everything|waiting|looks)\b"
)

# By class: how a message of either role opens.
OPENINGS = {
    "recording_marker": (
        r"_thinking(?::_|_:)",
        r"\[(?:user|assistant)\](?: +[^\s=]+(?: [^=\n]|\r?\n|$)|$)",
        r"\*\*(?:agent|user|assistant)(?:\*\*:|:\*\*)",
        r"¶(?:user|think|ai|call):",
        r"[Cc]omplete (?:the )?assignment[^\n:]{0,40}thoroughly[:.]",
        r"#{1,6} Session update *(?:\r?\n|$|[\[(:—–])",
        r"\[(?:irc|IRC|skill-prompt)\]",
    ),
    "tool_envelope": (r"call:[\w.-]+:[\w.-]+ ?\{", r"→ [\w.-]+\("),
    "runtime_envelope": (
        r"Parent IRC message",
        r"Current interruptible (?:wait|operation)\b",
        r"\[(?:budget notice|async-result|Wait interrupted by message)\]",
        r"<irc from=",
        rf"\((?i:no response|no content)\){_END}",
    ),
    INJECTED: (
        r"This session is being continued from a previous",
        r"Another language model started to solve this problem",
        r"Caveat: The messages below were generated",
        r"Stop hook feedback:",
        r"Warning: apply_patch was requested via ",
        r"Warning: The maximum number of unified exec processes",
        r"Warning: Your account was flagged for potentially high-risk cyber activity",
    ),
}

# A person who writes "No action needed." is steering the agent, so these are the assistant's only.
ASSISTANT_OPENINGS = {
    "watchdog": (
        rf"[(\[*_]*(?:Staying s|Remaining s|S)ilent[)\]*_]*(?:{_END}|(?: ?[—–.:;,(]| -) ?{_QUIET})",
        rf"Silent ?[—–]{_REMARK}",
        r"Still (?:\w+ ){0,3}(?:context[ -]gathering|gathering context)",
        r"The agent is (?:still |just |now )?mid-turn",
        rf"The agent is (?:still |just |now )?(?:scoping|reading|reviewing|gathering){_REMARK}",
        rf"Review is progressing{_REMARK}",
        r"Nothing to critique",
        rf"No (?:further )?action (?:is )?(?:needed|required)"
        r"(?: yet| here| so far| from me|(?: right| for)? now| at this (?:point|time|stage))?"
        rf"(?:{_END}|(?: ?[—–.;,]| -) ?{_QUIET}{_REMARK})",
        rf"(?:Still w|W)aiting for{_REMARK}",
        rf"I(?:['’]ll| will) wait\b{_REMARK}",
    ),
}

# By class: what gives a message away anywhere in its first `JUDGED_LENGTH` characters.
MARKERS = {
    "recording_marker": (r"(?m:^)Archived transcript scopes:",),
    "narration": (r"\[in progress ?[—–-]+ ?more steps follow\](?m:\s*$)",),
    "tool_envelope": (r"(?m:^) *→ [\w.-]+\([^\n]*\) ⇒",),
    "nested_envelope": (
        r"(?m:^)(?:¶(?:user|think|ai|call):|(?:\*\*\w+\*\*: )?_thinking(?::_|_:))",
    ),
}

ASSISTANT_MARKERS = {
    "transcript_analysis": (
        r"[Tt]ranscript(?:'s|’s)? [`\"]?(?:_thinking|¶think)",
        r"_thinking:_[`\"]? (?:\w+ ){0,4}(?:transcript|digest)",
    ),
}

# Words by which a remark becomes a statement about the work.
_REASONING = r"""(?x)\b(?:
    because | means | but(?!\ no) | since | cause[sd]? | so\ (?:that|the|it|we|you) | which | must
  | takes? | fails? | fixes | avoids | requires | is\ (?:unnecessary|enough|what|why|the)
)\b"""


def trigger(message_start: str) -> str:
    """Return an RE2 pattern that is found in every message which `judge` would not keep whole."""
    # Counted repeats multiply the scanner's states, and a trigger may match too much.
    openings = re.sub(r"\{0,\d+\}", "*", _either(OPENINGS | ASSISTANT_OPENINGS))
    openings = openings.replace("$", "(?m:$)")
    passages = "|".join(re.escape(start) for start, _, _ in _PASSAGES)
    tags = "|".join(INJECTED_TAGS)
    markers = f"{_either(MARKERS)}|{_either(ASSISTANT_MARKERS)}".replace("(?m:^)", r"\n")
    return rf"{message_start}(?:{openings})|{markers}|\n(?:{passages})|<(?:{tags}|command-args)"


def judge(role: str, text: str) -> tuple[str, str]:
    """Return what is left of a stripped message, and the class of what went, if anything did."""
    words = _typed_words(text) if role == "user" else text
    if not words:
        return "", INJECTED
    head = words[:JUDGED_LENGTH]
    found = regex(_OPENING).match(head) or regex(_MARKER).search(head)
    if not found and role == "assistant":
        found = regex(_ASSISTANT_MARKER).search(head)
        if not found and not regex(_REASONING).search(head):
            found = regex(_ASSISTANT_OPENING).match(head)
    if found and words.count("```", 0, found.start()) % 2 == 0:
        return "", str(found.lastgroup)
    return words, "" if words == text else INJECTED


def _typed_words(text: str) -> str:
    for _ in range(_MOST_LAYERS):
        words = text
        for passage in _PASSAGES:
            if passage[0] in text:
                text = _without_passage(text, *passage)
        text = remove_blocks(text, INJECTED_TAGS)
        if text.startswith("<command-args>"):  # What a person typed after a slash command.
            text = text.removeprefix("<command-args>").replace("</command-args>", "", 1).strip()
        if not text or text == words:
            return text
    return ""


def _without_passage(text: str, start: str, following: str, end: str) -> str:
    kept = []
    position = searched = fences = 0
    while (first := text.find(start, searched)) >= 0:
        fences += text.count("```", searched, first)
        searched = first + len(start)
        starts_line = first == position or text[first - 1] == "\n"
        if starts_line and fences % 2 == 0 and regex(following).match(text, searched):
            kept.append(text[position:first])
            last = text.find(end, searched)
            position = searched = last + len(end) if last >= 0 else len(text)
    return "".join([*kept, text[position:]]).strip()


def _either(classes: Mapping[str, tuple[str, ...]]) -> str:
    return "|".join(pattern for patterns in classes.values() for pattern in patterns)


def _by_class(classes: Mapping[str, tuple[str, ...]]) -> str:
    return "|".join(f"(?P<{name}>{'|'.join(patterns)})" for name, patterns in classes.items())


_OPENING, _ASSISTANT_OPENING = _by_class(OPENINGS), _by_class(ASSISTANT_OPENINGS)
_MARKER, _ASSISTANT_MARKER = _by_class(MARKERS), _by_class(ASSISTANT_MARKERS)
