"""Where to cut a paragraph that is partly repeated, so that every new word stays whole."""

import re
from collections.abc import Iterator

import numpy as np
import regex

# All sizes are in bytes of UTF-8, in which a word of English or Chinese takes about 6.
SHORTEST_NEWS = 16  # anything shorter is a changed word or two, and means nothing alone
SHORTEST_CUT = 64  # a smaller gain is not worth breaking a sentence
_WINDOW = 32  # kept on each side of a changed word, which is learnt from its neighbours
_LONGEST_SENTENCE = 300  # text without full stops would otherwise never be cut
_LONGEST_CLAUSE = 60  # Chinese has no spaces, so a cut moves this far to reach punctuation

_SENTENCE_END = rb"[!?;]|\. |" + "。".encode()
_WORD_END = _SENTENCE_END + rb"|[ :\n]|(?<!\d)[,.]|" + "、".encode()
_NEXT_SENTENCE, _NEXT_WORD = regex.compile(_SENTENCE_END), regex.compile(_WORD_END)
_LAST_SENTENCE, _LAST_WORD = (regex.compile(end, regex.R) for end in (_SENTENCE_END, _WORD_END))
_LETTER = re.compile(r"[^\W\d_]")

Span = tuple[int, int]


def gaps(mask: np.ndarray, shortest: int = 1) -> Iterator[Span]:
    """The runs of False."""
    return (run.span() for run in re.finditer(b"\0" * shortest + b"+", mask.tobytes()))


def cuts_in(text: bytes, is_repeated: np.ndarray, is_boilerplate: bool) -> list[Span]:
    """The stretches to remove. Bare numbers and signs between repeated words go with them.

    A sentence with anything new in it stays whole, except that boilerplate is cut to the word.
    """
    is_kept = np.zeros_like(is_repeated)
    for start, stop in gaps(is_repeated):
        is_news = stop - start >= SHORTEST_NEWS
        if not (is_news or _LETTER.search(text[start:stop].decode())):
            continue
        margin = 0 if is_news else _WINDOW
        low, high = whole_words(text, max(start - margin, 0), min(stop + margin, len(text)))
        first, last = whole_sentences(text, start, stop)
        reach = 0 if is_boilerplate else _LONGEST_SENTENCE
        low = first if first >= low - reach else low
        high = last if last <= high + reach else high
        is_kept[low:high] = True
    return list(gaps(is_kept, SHORTEST_CUT))


def whole_words(text: bytes, start: int, stop: int) -> Span:
    """Widens a span to the ends of its words, or failing that of its characters."""
    lowest, highest = max(start - _LONGEST_CLAUSE, 0), stop + _LONGEST_CLAUSE
    if before := _LAST_WORD.search(text, lowest, start):
        start = before.end()
    elif lowest == 0:
        start = 0
    if after := _NEXT_WORD.search(text, _character_start(text, stop - 1), highest):
        stop = max(after.end(), stop)
    elif highest >= len(text):
        stop = len(text)
    while stop < len(text) and _continues_a_character(text[stop]):
        stop += 1
    return _character_start(text, start), stop


def inner_words(text: bytes, start: int, stop: int) -> Span:
    """Narrows a span to its whole words. Two repeats may each hold half of a word that is new."""
    return (
        whole_words(text, start - 1, start)[1] if start else 0,
        stop if text[stop] == ord("\n") else whole_words(text, stop, stop + 1)[0],
    )


def whole_sentences(text: bytes, start: int, stop: int) -> Span:
    """Widens a span to its sentences, or to the whole text where none ends nearby."""
    far = 2 * _LONGEST_SENTENCE
    before = _LAST_SENTENCE.search(text, max(start - far, 0), start + 1)  # a space may follow it
    after = _NEXT_SENTENCE.search(text, max(stop - len("。".encode()), start), stop + far)
    return min(before.end(), start) if before else 0, max(after.end(), stop) if after else len(text)


def _character_start(text: bytes, place: int) -> int:
    while _continues_a_character(text[place]):
        place -= 1
    return place


def _continues_a_character(byte: int) -> bool:
    return byte & 0xC0 == 0x80
