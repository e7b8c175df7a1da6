"""Expand case templates, so that no token-shaped string is stored in the repository.

`«...»` marks what must go, `{a24}` is 24 random characters of an alphabet, `{p}` a password.
"""

import random
import re
import string
from pathlib import Path

ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "a": ALNUM,
    "b": ALNUM + "+/",
    "c": string.ascii_uppercase + string.digits,
    "d": string.digits,
    "h": "0123456789abcdef",
    "l": string.ascii_lowercase + string.digits,
    "r": string.ascii_uppercase + "234567",
    "u": ALNUM + "_-",
    "w": string.ascii_letters,
}
WORDS = ("Tiger", "maple", "Otter", "quartz", "Nimbus", "walrus")
MARKED = re.compile("«(.*?)»", re.DOTALL)


def expand(template, seed=0):
    rng = random.Random(f"{seed}{template}")

    def characters(alphabet, count):
        return "".join(rng.choices(ALPHABETS[alphabet], k=int(count)))

    def password(_):
        word, number = rng.choice(WORDS), characters("d", rng.randint(2, 4))
        mixed = characters("w", 5) + number + characters("a", 6)
        return rng.choice((word + number, f"{word}{number}!", f"{word}#{number}x", mixed))

    text = re.sub(r"(?<!\$)\{([a-z])(\d+)\}", lambda slot: characters(*slot.groups()), template)
    text = re.sub(r"\{p\}", password, text)
    text = text.replace("{uuid}", "-".join(characters("h", size) for size in (8, 4, 4, 4, 12)))
    return text.replace("{begin}", "-----BEGIN ").replace("{end}", "-----END ")


def unmarked(case):
    return MARKED.sub(r"\1", case)


def is_right(case, redacted):
    """Tell whether each marked part, and nothing else, became placeholders."""
    kept = map(re.escape, MARKED.split(case)[::2])
    return bool(re.fullmatch("(?:<(?:REDACTED|PRIVATE)_[A-Z_]+>)+".join(kept), redacted))


def read_cases(name):
    """Return a file's templates, one a line, with `⏎` for a line break and `␛` for ESC."""
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    cases = (line for line in lines if line and not line.startswith("## "))
    return [case.replace("⏎", "\n").replace("␛", "\x1b").replace("⇥", "\t") for case in cases]
