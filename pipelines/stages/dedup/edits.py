"""Compares near copies with their originals, to tell an edit from something new."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from pipelines.stages.dedup.cuts import gaps, whole_words
from pipelines.stages.dedup.ngrams import shared_with
from pipelines.stages.dedup.shard import SHORTEST_PASSAGE

# Bytes in a row that two texts share: enough to be the same phrase, and to be part of a word.
PHRASE, FRAGMENT = 20, 6
LONGEST_EDIT = 20  # changed bytes between two shared phrases: about three words
MOST_EDITED = 0.1  # of a copy's bytes
# A form is an original whose copies mostly differ from it in one place, such as a customer's name.
FORM_COPIES, FORM_AGREEMENT = 8, 0.8
_CONTEXT = 12  # bytes beside a difference, which say where in the original it is


def repeated_bytes(original: bytes, copies: Sequence[bytes], stays: bool) -> Iterator[np.ndarray]:
    """For each byte of each copy, whether the original makes it needless.

    A changed letter or word is needless too, but only beside an original that stays: otherwise
    small losses would add up along a chain of copies. What fills in a form is never needless.
    """
    shared = [_shared(copy, original, PHRASE) for copy in copies]
    forgives_edits = stays and not _is_form(copies, shared)
    for copy, is_shared in zip(copies, shared, strict=True):
        if forgives_edits:
            is_changed = ~_shared(copy, original, FRAGMENT)
            edits = np.zeros_like(is_shared)
            for start, stop in gaps(is_shared):
                is_small = is_changed[start:stop].sum() <= LONGEST_EDIT
                edits[start:stop] = is_small and stop - start < SHORTEST_PASSAGE
            if is_changed[edits].sum() <= MOST_EDITED * len(copy):
                is_shared |= edits
        for gap in gaps(is_shared):
            is_shared[slice(*whole_words(copy, *gap))] = False
        yield is_shared


def _shared(text: bytes, other: bytes, n: int) -> np.ndarray:
    return np.asarray(shared_with(np.frombuffer(text, np.uint8), np.frombuffer(other, np.uint8), n))


def _is_form(copies: Sequence[bytes], shared: Sequence[np.ndarray]) -> bool:
    if len(copies) < FORM_COPIES:
        return False
    places = Counter[tuple[str, bytes]]()
    for copy, is_shared in zip(copies, shared, strict=True):
        for gap in gaps(is_shared):
            start, stop = whole_words(copy, *gap)
            places["after", copy[max(start - _CONTEXT, 0) : start]] += 1
            places["before", copy[stop : stop + _CONTEXT]] += 1
    return max(places.values(), default=0) >= FORM_AGREEMENT * len(copies)
