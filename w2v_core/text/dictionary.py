"""User dictionaries in jieba's format, and lists of stop words."""

import re
from collections.abc import Iterable, Sequence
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
# An entry as a spreadsheet saves it. The comma of `Warhammer 40,000` separates nothing.
_CELLS = re.compile(
    r'(?!.*\d,\d{3}$|\d+,\d+$)("?)(?P<term>[^\t]+?)\1 *'
    rf"(?:[\t,;] *(?P<frequency>\d*)(?:[\t,;] *[a-z]+)?|[\t,;] *(?:{_TAG.pattern}))[\t,;]*",
    re.ASCII,
)
# A row of `w2v inspect DIR phrases`, as it is or as a spreadsheet saves it: term, count and score.
_SCORED = re.compile(
    r'("?)(?P<term>[^\t]+?)\1(?P<gap>[\t,;]| +(?=\d+ +\d\.\d\d$))'
    r'"?(?P<count>0|[1-9]\d*(?:[,.\s]\d{3})*)(?:\.0)?"?'
    r'(?:(?P=gap)| +(?=\d\.\d\d$))"?(?:[01]|\d[.,]\d+(?:[eE][-+]\d+)?)"?[\t,;]*'
)
_LIST_SEPARATOR = re.compile(r"[\t，、;；]|(?<!\d),|,(?!\d)")
_ENDS_IN_ASCII = re.compile(r".*[!-~]")


def parse_entries(lines: Iterable[str], normalize: Normalizer) -> dict[str, int | None]:
    """The normalised terms, each with its frequency if it has one."""
    entries = (_parse(line.strip()) for line in lines if line.strip())
    return {normal: frequency for term, frequency in entries if (normal := normalize(term))}


def parse_stop_words(lines: Sequence[str], normalize: Normalizer) -> set[str]:
    """Each line, since it may be a mark or a term itself, and the words that it lists."""
    listed = [word for line in lines for word in _LIST_SEPARATOR.split(line)]
    if len(listed) == 1:  # in a longer file, `of course` is a phrase
        listed = listed[0].split()
    return set(map(normalize, [*lines, *listed])) - {""}


def _parse(line: str) -> tuple[str, int | None]:
    """Splits a line as jieba does, except that a lone field after a Latin word is part of the term.

    jieba reads `iPhone 15` as `iPhone` with frequency 15, and `new york` as `new` with the tag
    `york`. A single Latin word is a token anyway, so that reading would make the entry useless.
    """
    if scored := _SCORED.fullmatch(line):
        return scored["term"], int(re.sub(r"\D", "", scored["count"]))
    if cells := _CELLS.fullmatch(line):
        if cells["frequency"]:
            return cells["term"], int(cells["frequency"])
        line = cells["term"]
    line = " ".join(line.split())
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
