"""Compares near copies with their originals, to tell an edit from something new."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from pipelines.stages.dedup.cuts import gaps, whole_sentences, whole_words
from pipelines.stages.dedup.ngrams import shared_with
from pipelines.stages.dedup.shard import SHORTEST_PASSAGE

# Bytes in a row that two texts share: enough to be the same phrase, and to be part of a word.
PHRASE, FRAGMENT = 20, 6
LONGEST_EDIT = 20  # changed bytes between two shared phrases: about three words
MOST_EDITED = 0.1  # of a copy's bytes
LONGEST_AT_AN_END = 8  # more changed bytes than this, at either end, are an addition
# A form is an original whose copies often differ from it in one place, such as a customer's name.
FORM_COPIES, FORM_SHARE = 3, 0.25
_CONTEXT = 12  # bytes beside a difference, which say where in the original it is


def repeated_bytes(original: bytes, copies: Sequence[bytes], stays: bool) -> Iterator[np.ndarray]:
    """For each byte of each copy, whether the original makes it needless.

    A changed letter or word is needless too, but only beside an original that stays: otherwise
    small losses would add up along a chain of copies. What fills in a form is never needless.
    """
    unchanged = [_shared(copy, original, FRAGMENT) for copy in copies] if stays else []
    shared = [_shared(copy, original, PHRASE) for copy in copies]
    if stays and not _is_form(copies, shared, unchanged):
        for copy, is_shared, is_unchanged in zip(copies, shared, unchanged, strict=True):
            is_shared |= _edits(copy, is_shared, ~is_unchanged)
    for copy, is_shared in zip(copies, shared, strict=True):
        for gap in gaps(is_shared):
            is_shared[slice(*whole_words(copy, *gap))] = False
        yield is_shared


def _shared(text: bytes, other: bytes, n: int) -> np.ndarray:
    return np.asarray(shared_with(np.frombuffer(text, np.uint8), np.frombuffer(other, np.uint8), n))


def _edits(copy: bytes, is_shared: np.ndarray, is_changed: np.ndarray) -> np.ndarray:
    """The gaps between shared phrases that alter a sentence a little, and add none."""
    edits = np.zeros_like(is_shared)
    for start, stop in gaps(is_shared):
        if stop - start >= SHORTEST_PASSAGE or is_changed[start:stop].sum() > LONGEST_EDIT:
            continue
        runs = [(start + a, start + b) for a, b in gaps(~is_changed[start:stop])]
        edits[start:stop] = not any(_is_addition(copy, *run) for run in runs)
    return edits if is_changed[edits].sum() <= MOST_EDITED * len(copy) else np.zeros_like(edits)


def _is_addition(copy: bytes, start: int, stop: int) -> bool:
    if stop - start <= FRAGMENT:  # a typo, which takes its neighbours along near an end
        return False
    first, last = whole_sentences(copy, start, stop)
    is_at_an_end = start == 0 or stop == len(copy)
    return stop - start > (last - first) / 2 or (is_at_an_end and stop - start > LONGEST_AT_AN_END)


def _is_form(
    copies: Sequence[bytes], shared: Sequence[np.ndarray], unchanged: Sequence[np.ndarray]
) -> bool:
    """Typos are not counted: among many copies, some fall in the same place by chance."""
    if len(copies) < FORM_COPIES:
        return False
    places = Counter[tuple[str, bytes]]()
    for copy, is_shared, is_unchanged in zip(copies, shared, unchanged, strict=True):
        for start, stop in gaps(is_shared):
            runs = (copy[start + a : start + b] for a, b in gaps(is_unchanged[start:stop]))
            if any(len(run) > (1 if run.isascii() else 4) for run in runs):
                start, stop = whole_words(copy, start, stop)
                places["after", copy[max(start - _CONTEXT, 0) : start]] += 1
                places["before", copy[stop : stop + _CONTEXT]] += 1
    return max(places.values(), default=0) >= max(FORM_COPIES, FORM_SHARE * len(copies))
