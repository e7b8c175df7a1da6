"""Tell the messages that agents and their runtimes exchange from the conversation.

Every pattern here is read by both RE2 and `re`, so it keeps to the syntax that they share.
"""

import re
from collections.abc import Mapping

from asyncingest.blocks import remove_blocks
from asyncingest.privacy.rule import regex
from asyncingest.privacy.vocabulary import WATCHING

JUDGED_LENGTH = 768
# Removing a block can uncover another. Nobody types so many, and going on would be quadratic.
_MOST_LAYERS = 32
_LONGEST_REMARK = 200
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
_QUIET = (
    r"(?i:no|nothing|on track|all good|still|the agent|agent|the work|everything|waiting|looks)\b"
)

# By class: how a message of either role opens.
OPENINGS = {
    "recording_marker": (
        r"_[Tt]hinking(?::_|_:)|\*thinking(?::\*|\*:)",
        r"\[(?:user|assistant)\](?: +[^\s=]+(?: [^=\n]|\r?\n|$)|$)",
        r"\*\*(?:agent|user|assistant)(?:\*\*:|:\*\*)",
        r"¶[a-z]+:",
        r"[Cc]omplete (?:(?:the|this|your) )?(?:following )?assignment[^\n:]{0,40}thoroughly[:.]",
        r"(?:Resume|Continue) [a-z ]+\. Archived transcript scopes:",
        r"#{1,6} Session update *(?:\r?\n|$|[\[(:—–])",
        r"\[(?:irc|IRC|skill-prompt)\]",
    ),
    "tool_envelope": (
        r"call:[\w.-]+:[\w.-]+ ?\{",
        r"→ [\w.-]+\(",
        r"-> \w+\(.*\) => (?:ok|error) ·",
    ),
    "runtime_envelope": (
        r"Parent IRC message",
        r"Current interruptible (?:wait|operation)\b",
        r"\[(?:[Bb]udget notice|async-result|Wait interrupted by message)(?:[ :][^\]\n]*)?\]",
        r"<irc from=",
        rf"\((?i:no response|no content)\.?\){_END}",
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
WATCHDOG_OPENINGS = (
    rf"[(\[*_]*(?:Staying s|Remaining s|S)ilent[)\]*_]*(?:{_END}|(?: ?[—–.:;,(]| -) ?{_QUIET})",
    r"Still (?:\w+ ){0,3}(?:context[ -]gathering|gathering context)",
    r"The agent is (?:still |just |now )?mid-turn",
    r"Nothing to critique",
)

# These also open real answers. A watchdog's remark goes on to say next to nothing of the work: each
# opening has the number of words beyond `WATCHING` that may follow it. One in a further clause
# counts twice.
REMARKS = {
    r"Silent ?[—–]|(?:The r|R)eview is progressing": 3,
    r"The agent is (?:still |just |now )?(?:scoping|reading|reviewing|gathering|exploring)": 3,
    r"(?:Still w|W)aiting for|I(?:['’]ll| will) (?:keep |continue to )?wait": 3,
    r"No (?:further )?action (?:is )?(?:needed|required)\W+(?i:the agent|agent|still|waiting)": 3,
    r"(?:The a|A)gent (?:is|has)[a-z'’ ]* (?:still|yet)|(?:Still w|W)aiting on": 1,
    r"(?:The a|A)gent (?:is|has)|(?:The w|W)ork is progressing|Still (?:early|[a-z]+ing)": 0,
    r"Nothing (?:to|worth|new|actionable)": 0,
    r"No (?:further |new )?(?:action|intervention|concern|feedback|critique|advice)": 0,
    r"No (?:issue|comment|problem)s? (?:yet|so far|to )": 0,
    r"(?:Let me|I['’]ll|I will) (?:wait|hold off|stay|keep)|Continuing to|Standing by|Too early": 0,
}

# By class: what gives a message away anywhere in its first `JUDGED_LENGTH` characters.
MARKERS = {
    "recording_marker": (r"\nArchived transcript scopes:",),
    "narration": (r"\[[Ii]n progress ?[—–-]+ ?more steps follow\](?m:\s*$)",),
    "tool_envelope": (r"\n *→ [\w.-]+\([^\n]*\) ⇒",),
    "nested_envelope": (r"\n(?:¶(?:user|think|ai|call):|(?:\*\*\w+\*\*: )?_thinking(?::_|_:))",),
}

ASSISTANT_MARKERS = {
    "transcript_analysis": (
        r"ranscript(?:'s|’s|,)? (?:[a-z]+ )?[`\"]?(?:_thinking|¶think)",
        r"_thinking:_[`\"]? (?:\w+ ){0,4}(?:transcript|digest)",
    ),
}

# Words by which a remark becomes a statement about the work.
_REASONING = r"""(?x)\b(?:
    because | means | but(?!\ no) | since | cause[sd]? | so\ (?:that|the|it|we|you) | which | must
  | takes? | fails? | fixes | avoids | requires | is\ (?:unnecessary|enough|what|why|the)
)\b"""

# A tag that is the subject of a sentence is being talked about.
_SUBJECT = r"\[[\w -]++\] (?:is (?:the|an?)|section|tag|prefix|appears|shows up|means) [^\n¶→]*+\Z"


def trigger(message_start: str) -> str:
    """Return an RE2 pattern that is found in every message which `judge` would not keep whole."""
    # Counted repeats multiply the scanner's states, and a trigger may match too much.
    openings = re.sub(r"\{0,\d+\}", "*", "|".join([_either(OPENINGS), _WATCHDOG, *REMARKS]))
    openings = openings.replace("$", "(?m:$)")
    passages = "|".join(re.escape(start) for start, _, _ in _PASSAGES)
    tags = "|".join(INJECTED_TAGS)
    markers = f"{_either(MARKERS)}|{_either(ASSISTANT_MARKERS)}"
    return rf"{message_start}(?:{openings})|{markers}|\n(?:{passages})|<(?:{tags}|command-args)"


def judge(role: str, text: str) -> tuple[str, str]:
    """Return what is left of a stripped message, and the class of what went, if anything did."""
    words = _typed_words(text) if role == "user" else text
    if not words:
        return "", INJECTED
    if kind := _machine_class(role, words[:JUDGED_LENGTH]):
        return "", kind
    return words, "" if words == text else INJECTED


def _machine_class(role: str, head: str) -> str | None:
    if (opening := regex(_OPENING).match(head)) and not regex(_SUBJECT).match(head):
        return opening.lastgroup
    if kind := _marked_as(MARKERS, head):
        return kind
    if role != "assistant":
        return None
    if kind := _marked_as(ASSISTANT_MARKERS, head):
        return kind
    is_remark = regex(_WATCHDOG).match(head) or _is_idle_remark(head)
    return "watchdog" if is_remark and not regex(_REASONING).search(head) else None


def _marked_as(classes: Mapping[str, tuple[str, ...]], head: str) -> str | None:
    """Return the class of a marker outside code fences. Alone, each is found by a quick skip."""
    lines = "\n" + head
    for kind, markers in classes.items():
        for marker in markers:
            found = regex(marker).search(lines)
            if found and lines.count("```", 0, found.start()) % 2 == 0:
                return kind
    return None


def _is_idle_remark(text: str) -> bool:
    if len(text) > _LONGEST_REMARK:
        return False
    allowances = [most for opening, most in REMARKS.items() if regex(opening).match(text)]
    if not allowances:
        return False
    first, *later = regex(r"[,;:]|\. ").split(text.lower().replace("’", "'"), maxsplit=1)
    return _news(first) + 2 * sum(map(_news, later)) <= max(allowances)


def _news(clause: str) -> int:
    """Count the words, or Chinese characters, that a watchdog has no need of."""
    said = regex(r"[\w/-]++(?>[.'][\w/-]++)*+|[^\x00-\u2e7f]").findall(clause)
    return sum(word not in WATCHING for word in said)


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


_OPENING = "|".join(f"(?P<{name}>{'|'.join(patterns)})" for name, patterns in OPENINGS.items())
_WATCHDOG = "|".join(WATCHDOG_OPENINGS)
