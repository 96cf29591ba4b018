"""User dictionaries in jieba's format."""

import re
from collections.abc import Iterable
from itertools import groupby

import regex

from w2v_core.text.normalize import Normalizer

# The term, which may hold spaces, then an optional frequency and an optional part-of-speech tag.
_ENTRY = re.compile(
    r"(?P<term>.+?)(?:\s+(?P<frequency>\d+))?(?:\s+(?P<tag>[a-z]+))?",
    re.ASCII,
)
# The tags that terms are given. Any other word after a Latin one is more likely part of the term.
_TAG = re.compile(r"n[rstz]?|nrt|nrfg|vn?|eng|[aijlx]")
_ENDS_IN_ASCII = re.compile(r".*[!-~]")


def parse_entries(lines: Iterable[str], normalize: Normalizer) -> dict[str, int | None]:
    """The normalised terms, each with its frequency if it has one."""
    entries = (_parse(" ".join(line.split())) for line in lines if line.strip())
    return {normal: frequency for term, frequency in entries if (normal := normalize(term))}


def _parse(line: str) -> tuple[str, int | None]:
    """Splits a line as jieba does, except that a lone field after a Latin word is part of the term.

    jieba reads `iPhone 15` as `iPhone` with frequency 15, and `new york` as `new` with the tag
    `york`. A single Latin word is a token anyway, so that reading would make the entry useless.
    """
    entry = _ENTRY.fullmatch(line)
    assert entry
    term, frequency, tag = entry.group("term", "frequency", "tag")
    is_bare_word = _is_latin_word(term) and not (frequency and tag)
    has_odd_tag = tag and _ENDS_IN_ASCII.fullmatch(term) and not _TAG.fullmatch(tag)
    if is_bare_word or has_odd_tag:
        return line, None
    return term, int(frequency) if frequency else None


def _is_latin_word(term: str) -> bool:
    return bool(regex.fullmatch(r"[\p{Latin}\d]+", term))


def longest_match(terms: Iterable[str]) -> str:
    """A pattern for the longest of `terms`. It branches like a trie, so many terms cost little."""
    ordered = sorted(set(terms))
    branches = [
        regex.escape(first) + longest_match(term[1:] for term in group)
        for first, group in groupby(filter(None, ordered), key=lambda term: term[0])
    ]
    if not branches:
        return ""
    return f"(?:{'|'.join(branches)})" + ("?" if ordered[0] == "" else "")
