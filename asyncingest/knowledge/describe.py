"""Derive an episode's fields from its text."""

from hashlib import sha256
from unicodedata import normalize

from asyncingest.knowledge.excerpts import clip
from asyncingest.knowledge.records import Knowledge, Traits


def fingerprint(text: str) -> str:
    """Return the contract's hash of *text*, which ignores case, spacing and character width."""
    return sha256(" ".join(normalize("NFKC", text).lower().split()).encode()).hexdigest()


def describe(text: str) -> tuple[Knowledge, Traits]:
    """Return what *text* states, and what comparing it with other episodes needs."""
    mark = fingerprint(text)
    terms = [word for word in text[:300].lower().split() if word.isalpha() and len(word) > 4][:5]
    knowledge = Knowledge(
        fingerprint=mark, topic=" / ".join(terms[:3]), topic_keys=terms, summary=clip(text, 200)
    )
    return knowledge, Traits(mark, terms)
