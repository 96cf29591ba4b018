"""Kernels that find shared passages by the hashes of their n-grams of bytes."""

import numpy as np

from pipelines.stages.dedup import shard
from pipelines.stages.dedup.shard import ANCHOR, SHORTEST_PASSAGE
from w2v_core.jit.cache import cached

_ODD = np.uint64(0x9E3779B97F4A7C15)


@cached(nogil=True)
def _hashes(text: np.ndarray, n: int) -> np.ndarray:
    """A rolling hash of each n-gram. Its high bits are the well mixed ones."""
    hashes = np.empty(max(len(text) - n + 1, 0), np.uint64)
    state, oldest_weight = np.uint64(0), np.uint64(1)
    for end in range(len(text)):
        if end < n:
            oldest_weight *= _ODD
        else:
            state -= np.uint64(text[end - n]) * oldest_weight
        state = (state + np.uint64(text[end])) * _ODD
        if end >= n - 1:
            hashes[end - n + 1] = state
    return hashes


@cached(shard.__file__, nogil=True)
def anchors(text: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, ...]:
    """The hashes and places of one n-gram in about 37, among those of the given paragraphs.

    This is winnowing (Schleimer et al., 2003): each stretch of SHORTEST_PASSAGE bytes picks its
    n-gram of least hash, so texts that share such a stretch share an anchor.
    """
    window = SHORTEST_PASSAGE - ANCHOR + 1
    found, places, count = np.empty(len(text), np.uint64), np.empty(len(text), np.int64), 0
    for paragraph in range(len(starts)):
        hashes = _hashes(text[starts[paragraph] : stops[paragraph]], ANCHOR)
        least = -1
        for first in range(len(hashes) - window + 1):
            last = first + window - 1
            if least < first:  # it has left the window
                least = last
                for place in range(last - 1, first - 1, -1):
                    if hashes[place] < hashes[least]:
                        least = place
            elif hashes[last] < hashes[least]:
                least = last
            else:
                continue
            found[count], places[count] = hashes[least], starts[paragraph] + least
            count += 1
    return found[:count], places[:count]


@cached(nogil=True)
def shared_with(text: np.ndarray, other: np.ndarray, n: int) -> np.ndarray:
    """For each byte of `text`, whether it lies in an n-gram that `other` has too.

    Where two shared stretches meet, one byte is left out: what they spell together may be new.
    """
    bits = 2
    while 1 << bits < 2 * len(other):
        bits += 1
    table = np.zeros(1 << bits, np.uint64)  # a set with linear probing, in which 0 means empty
    for ngram in _hashes(other, n):
        table[_slot(table, bits, ngram)] = ngram
    is_shared, until = np.zeros(len(text), np.bool_), 0
    hashes = _hashes(text, n)
    for place in range(len(text)):
        is_junction = False
        if place < len(hashes) and table[_slot(table, bits, hashes[place])]:
            is_junction = 0 < place <= until < place + n - 1
            until = place + n
        is_shared[place] = place < until and not is_junction
    return is_shared


@cached(nogil=True)
def _slot(table: np.ndarray, bits: int, ngram: np.uint64) -> np.int64:
    slot = np.int64(ngram >> np.uint64(64 - bits))
    while table[slot] and table[slot] != ngram:
        slot = (slot + 1) & (len(table) - 1)
    return slot
