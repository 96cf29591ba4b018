"""Counts runs of tokens, and measures how strongly their parts belong together."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from w2v_core.text.arrow_text import places_in


class NGrams(NamedTuple):
    """The distinct n-grams of one length."""

    prefixes: np.ndarray  # each one's index among the n-grams that are a token shorter
    lasts: np.ndarray  # the id of its last token
    counts: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray, counts: np.ndarray) -> "NGrams":
        return cls(keys >> 32, keys & 0xFFFFFFFF, counts)


def pair_keys(prefixes: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    return np.asarray(prefixes.astype(np.int64) << 32 | lasts)


def count_keys(keys: np.ndarray, least: int = 1) -> NGrams:
    """The `pair_keys` that occur `least` times, in order."""
    distinct, counts = np.unique(keys, return_counts=True)
    return NGrams.of(distinct[counts >= least], counts[counts >= least])


def count_ngrams(ids: np.ndarray, adjoins: np.ndarray, least: int = 1) -> Iterator[NGrams]:
    """The n-grams that occur `least` times: of two tokens, then of three, and so on.

    `adjoins[i]` says whether token i may continue an n-gram. An n-gram is no more frequent than its
    start or its end, so each length looks only where two of the length before it overlap.
    """
    counts = np.bincount(ids)
    starts = np.flatnonzero(counts[ids] >= least)
    prefixes, length = ids[starts], 1
    while len(starts):
        grows = np.flatnonzero((np.diff(starts) == 1) & adjoins[starts[1:]])
        starts = starts[grows]
        keys = pair_keys(prefixes[grows], ids[starts + length])
        yield (ngrams := count_keys(keys, least))
        # Several times faster than having `unique` return its inverse.
        found = places_in(pa.array(keys), pa.array(pair_keys(ngrams.prefixes, ngrams.lasts)))
        starts, prefixes = starts[found >= 0], found[found >= 0]
        length += 1


def npmi(first: ArrayLike, second: ArrayLike, both: ArrayLike, total: float) -> np.ndarray:
    """Normalised pointwise mutual information (Bouma, 2009), from counts.

    It is 0 for parts that meet by chance, and 1 for parts that never occur apart.
    """
    first, second, both = (np.log(np.divide(count, total)) for count in (first, second, both))
    return np.asarray((first + second) / both - 1)
