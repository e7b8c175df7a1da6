"""Find the sentences that hold cues, in one pass and without visiting the others."""

import re
from functools import cache
from operator import itemgetter

from asyncingest.knowledge import chinese, english
from asyncingest.knowledge.cues import (
    BUT,
    CAUSE,
    CHANGE,
    CODE,
    COMMAND,
    CONFIRMED,
    ERROR,
    FAILED,
    FIX,
    NO_HELP,
    NOT,
    PASSED,
    PASSING,
    PROBLEM,
    QUOTE,
    RISK,
    ROOT,
    STILL,
    TOOL,
    TURN,
    UNREAL,
    USER,
    VERSION,
    expand,
)
from asyncingest.knowledge.fingerprint import beyond_ascii
from asyncingest.knowledge.phrases import Finder, finder
from asyncingest.knowledge.separators import spaces_for_all_but

Span = tuple[int, int, int]
"""Cues, start and end. Offsets are in bytes."""

# Whatever parts words becomes a space. The marks that stay keep `error` and a/fix from matching.
_WORDS = spaces_for_all_but(b"_-/`?@=[")
_WORD_ENDS = frozenset(b" `?@=[")
_FULL_STOPS = bytes.maketrans(b"!?", b"..")
_FULL_STOP = re.compile(rb"\. (?<!e\.g\. )(?<!i\.e\. )(?<! vs\. )(?<!\.\.\. )")
_HAN = re.compile("[\u4e00-\u9fff]")
_WIDE_STOPS = [stop.encode() for stop in "。！？；"]
# The fence's last tick is left for the language's name to match with.
_STRUCTURE = {b" [user": TURN | USER, b" [assistant": TURN, b" ``": CODE}

_CLAIMS = (
    PROBLEM | STILL | CAUSE | ROOT | FIX | CHANGE | PASSED | PASSING | FAILED | CONFIRMED | NO_HELP
)
_NO_CLAIMS = ~_CLAIMS
_NEWLINE, _TICK, _BRACKET = b"\n`]"
_NEGATION_REACH = 10  # Bytes: enough for "not yet fixed" and "not actually the cause".


def _searchable(text: str) -> bytes:
    return text.encode().translate(_WORDS)


def _spellings(phrase: str, cues: int) -> list[bytes]:
    """List the ways in which an English *phrase* appears in text translated by `_WORDS`."""
    if phrase[0] == "~":
        return [_searchable(phrase.strip("~"))]
    if cues == COMMAND:
        forms = [" " + phrase, "`" + phrase, "/" + phrase]
    else:
        forms = [" " + phrase, " " + phrase[0].upper() + phrase[1:]]
        if cues & (ERROR | TOOL) and not cues & QUOTE:
            forms += ["`" + form[1:] for form in forms]
    forms += [form.replace("'", "’") for form in forms if "'" in form]
    return list(map(_searchable, forms))


def _matcher(phrases: dict[bytes, int]) -> tuple[Finder, list[int]]:
    return finder(phrases), list(phrases.values())


@cache
def tool_names() -> dict[bytes, str]:
    """Map each way in which a tool is written to its name."""
    everyday = english.EVERYDAY_TOOLS.split()
    return {alias.encode(): name for alias, name in english.TOOL_ALIASES.items()} | {
        spelling.encode(): name
        for name in expand(english.TOOLS)
        for spelling in ([name] if name in everyday else [name, name.lower(), name.title()])
    }


@cache
def _english() -> tuple[Finder, list[int]]:
    tools = {lead + name.translate(_WORDS): TOOL for name in tool_names() for lead in (b" ", b"`")}
    phrases = {
        spelling: cues
        for cues, phrases in english.CUES.items()
        for phrase in expand(phrases)
        for spelling in _spellings(phrase, cues)
    }
    return _matcher(tools | phrases | _STRUCTURE)


@cache
def _chinese() -> tuple[Finder, list[int]]:
    return _matcher(
        {one.encode(): cues for cues, phrases in chinese.CUES.items() for one in expand(phrases)}
    )


def _negated(cues: int) -> int:
    if cues & FIX:
        return STILL
    return FAILED if cues & (PASSED | PASSING) else cues & ~(_CLAIMS | RISK)


class Scan:
    """An episode's text as UTF-8, with its cues found."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.data = data = b"\n%b\n" % text.encode(errors="replace")
        self.rare = beyond_ascii(data)
        self.has_chinese = bool(self.rare and _HAN.search(self.rare))
        self.requests: list[tuple[int, int]] = []
        """Where each of the user's turns starts and ends, in pieces if it has code blocks."""
        self.blocks: list[tuple[int, int]] = []
        """Where each fenced code block starts, at its language, and ends."""
        self.sentences: list[Span] = []
        """Each sentence that has cues, in order."""
        self.spots: list[Span] = []
        """Each error, command, tool and version cue, and whether it is the user's or in code."""
        stops = _FULL_STOP.sub(b".\n", data.translate(_FULL_STOPS))
        words = data.translate(_WORDS)
        find, meanings = _english()
        hits = find(words)
        if self.has_chinese:
            for stop in _WIDE_STOPS:
                stops = stops.replace(stop, b"..\n")
            find, more = _chinese()
            found = find(data)
            hits += [(len(meanings) + index, start, end) for index, start, end in found]
            hits.sort(key=itemgetter(1))
            meanings = meanings + more
        self.stops = stops
        """The text with a newline as the last byte of every sentence."""
        self._read(hits, meanings, words)

    def _read(self, hits: list[tuple[int, int, int]], meanings: list[int], words: bytes) -> None:
        """Gather *hits* by sentence, leaving out claims that are denied or only supposed."""
        data, stops, sentences = self.data, self.stops, self.sentences
        place = opened = found = first = last = denial = 0
        for index, start, end in hits:
            cues = meanings[index]
            if words[end] not in _WORD_ENDS and cues != VERSION and data[end - 1] < 128:
                continue
            if cues >= TURN:
                if cues == CODE:
                    if data[end] != _TICK or not _starts_line(data, start):
                        continue
                    cues ^= place
                elif data[start] != _NEWLINE or data[end] != _BRACKET:
                    continue
                if place > TURN:
                    self._close(place, opened, start)
                place, opened = cues, end + 1
                continue
            if end > last:
                if found:
                    sentences.append((found, first, last))
                # A hit may begin with the byte that ends the sentence before.
                first = stops.rfind(_NEWLINE, 0, start + 1) + 1
                last = stops.find(_NEWLINE, end - 1) + 1
                found, denial = place, 0
            if cues >= NOT:
                if cues == NOT:
                    denial = end
                    continue
                if cues >= ERROR:
                    self.spots.append((cues | place, start, end))
                elif cues == BUT:
                    found &= ~UNREAL
            if found & UNREAL:
                cues &= _NO_CLAIMS
            # Two spaces mean that punctuation ended the denial, as in "No, fixed it".
            elif denial and start - denial < _NEGATION_REACH and b"  " not in words[denial:end]:
                cues = _negated(cues)
            found |= cues
        if found:
            sentences.append((found, first, last))
        self._close(place, opened, len(data) - 1)

    def _close(self, place: int, start: int, end: int) -> None:
        if place & CODE:
            self.blocks.append((start, end))
        elif place & USER:
            self.requests.append((start, end))


def _starts_line(data: bytes, position: int) -> bool:
    """Tell whether what follows *position* is first in its line, but for a few spaces."""
    return data[max(position - 12, 0) : position + 1].rstrip(b" ").endswith(b"\n")
