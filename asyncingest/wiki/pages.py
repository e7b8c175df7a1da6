"""Which of the wiki's pages cover an episode."""

import math
import re
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from unicodedata import normalize

from asyncingest.keys import digest
from asyncingest.settings import Settings
from asyncingest.stamps import is_settled, take_stamp
from asyncingest.wiki.frontmatter import Page, readable_pages
from asyncingest.wiki.layout import Wiki, markdown_files

EPISODES_FIELD = "episodes"
"""In a snapshot's front matter: the `episode_key` of each episode that it holds."""

_WORD = r"[\u3400-\u9fff]+|[^\W_\u3400-\u9fff]+"
_ENDING = r"(?<=...)(?:ing|ie[sd]|e[sd]|[ey]|(?<!s)s)$"
_MANY_NOTES = 10


def signature(settings: Settings) -> str:
    """Return a value that changes when a page does, or ``""`` if there are no pages."""
    wiki = Wiki.of(settings)
    parts = []
    for path in chain(markdown_files(wiki.raw), markdown_files(wiki.notes)):
        with suppress(OSError):
            stamp = take_stamp(path)
            # A page saved this instant could be saved again and keep its stamp.
            parts.append(f"{path.name} {stamp if is_settled(stamp) else time.time_ns()}")
    return digest(*parts) if parts else ""


class Pages:
    """An inverted index of the wiki: pages by the episodes they cite, and notes by their words."""

    def __init__(self) -> None:
        self._citing: dict[str, set[str]] = defaultdict(set)
        self._slugs: list[str] = []
        self._mentioning: dict[str, set[int]] = defaultdict(set)
        self._headlining: dict[str, set[int]] = defaultdict(set)
        self._votes: dict[str, list[int]] = {}

    @classmethod
    def load(cls, settings: Settings) -> "Pages":
        """Read the wiki. A page that cannot be read covers nothing: `lint` reports it."""
        wiki, pages = Wiki.of(settings), cls()
        held: dict[str, list[str]] = defaultdict(list)
        for slug, snapshot in readable_pages(wiki.raw):
            held[slug] += snapshot.items(EPISODES_FIELD)
            for key in held[slug]:
                pages._citing[key].add(slug)
        for slug, note in readable_pages(wiki.notes):
            if note.text("status") != "deprecated":
                for key in chain.from_iterable(held[source] for source in note.items("sources")):
                    pages._citing[key].add(slug)
                pages._add_note(slug, note)
        return pages

    def matches(self, episode_key: str, terms: Sequence[str]) -> list[str]:
        """Return the sorted slugs of the pages that hold, cite or are about an episode.

        A note gets a vote for each of *terms* that it uses, and a second if the term is in its
        title, slug or tags. It needs five votes, and three for every four terms.
        """
        slugs = set(self._citing.get(episode_key, ()))
        if self._slugs and len(terms) > 1:
            needed = min(max(5, math.ceil(0.75 * len(terms))), 2 * len(terms))
            votes = [note for term in terms for note in self._votes_of(term)]
            if len(votes) >= needed:
                slugs.update(self._slugs[n] for n, got in Counter(votes).items() if got >= needed)
        return sorted(slugs)

    def _add_note(self, slug: str, note: Page) -> None:
        number = len(self._slugs)
        self._slugs.append(slug)
        headline = _words(" ".join([slug, note.text("title"), *note.items("tags")]))
        for word in headline:
            self._headlining[word].add(number)
        for word in headline | _words(f"{note.text('description')} {note.body}"):
            self._mentioning[word].add(number)

    def _votes_of(self, term: str) -> list[int]:
        if term not in self._votes:
            words = _words(term)
            mentions = _having_all(words, self._mentioning)
            if len(mentions) > max(_MANY_NOTES, len(self._slugs) // 3):
                mentions = set()  # So many notes use it that it tells none apart.
            self._votes[term] = [*mentions, *_having_all(words, self._headlining)]
        return self._votes[term]


def _having_all(words: set[str], notes: dict[str, set[int]]) -> set[int]:
    return set.intersection(*(notes.get(word, set()) for word in words)) if words else set()


def _words(text: str) -> set[str]:
    """Return the words of *text* without their endings, and its Chinese in pairs."""
    words: set[str] = set()
    for word in set(re.findall(_WORD, normalize("NFKC", text).casefold())):
        if "\u3400" <= word[0] <= "\u9fff":
            words.update(word[start : start + 2] for start in range(len(word) - 1))
        else:
            words.add(re.sub(_ENDING, "", word))
    return words
