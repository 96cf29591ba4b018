"""MinHash signatures of paragraphs, over shingles of characters, so that Chinese needs no words.

Changing 2% of a text's characters spoils a tenth of its 5-character shingles, which leaves a
Jaccard similarity J of 0.82. Such a pair shares one of 10 bands of 4 hashes with probability
1 - (1 - J^4)^10 = 99.8%. A sketch that keeps one bit of each of 64 hashes then says whether the
texts are worth comparing. Each bit differs with probability (1 - J) / 2: 5.8 ± 2.3 bits for that
pair, and 29 ± 4 for unrelated paragraphs. A limit of 16 bits stands for J = 0.5.
"""

import numpy as np
import pyarrow.compute as pc

from pipelines.stages.dedup.shard import TextShard
from w2v_core.jit.cache import cached

SHINGLE = 5
HASHES = 64
BANDS, BAND_ROWS = 10, 4
SHORTEST = 100  # characters. In less, one changed word can change the meaning: 好评, 差评.

_ODD = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIERS = np.random.RandomState(0).randint(2**32, size=HASHES, dtype=np.uint32) | 1


def signatures(shard: TextShard, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which of `rows` can be compared loosely, with the band keys and the sketch of those."""
    lengths = pc.utf8_length(shard.paragraphs).to_numpy()
    starts, lengths = (np.cumsum(lengths + 1) - lengths - 1)[rows], lengths[rows]
    long = np.flatnonzero(lengths >= SHORTEST)
    characters = np.frombuffer(shard.data.decode().encode("utf-32-le"), np.uint32)
    minima = _minima(characters, starts[long], lengths[long], _MULTIPLIERS)

    # A text made of a few repeated phrases has the shingles of any other order of them. The
    # smallest of n uniform hashes is about 2^32 / n, which tells how many shingles are distinct.
    distinct = HASHES * 2.0**32 / (minima.sum(axis=1) + 1)
    varied = distinct >= lengths[long] / 2
    minima = minima[varied]

    keys = np.tile(np.arange(BANDS, dtype=np.uint64), (len(minima), 1))
    for row in range(BAND_ROWS):
        keys = (keys ^ minima[:, row * BANDS : (row + 1) * BANDS]) * _ODD
        keys ^= keys >> 32
    sketches = np.packbits(np.bitwise_count(minima) & 1, axis=1).view(np.uint64)[:, 0]
    return long[varied], keys, sketches


@cached(nogil=True)
def _minima(
    characters: np.ndarray, starts: np.ndarray, lengths: np.ndarray, multipliers: np.ndarray
) -> np.ndarray:
    minima = np.full((len(lengths), HASHES), 2**32 - 1, np.uint32)
    for text, start in enumerate(starts):
        smallest, own = minima[text], characters[start : start + lengths[text]]
        # Padded with copies of the last, which change no minimum.
        shingles = np.empty(len(own) - SHINGLE + 4, np.uint32)
        for position in range(len(own) - SHINGLE + 1):
            state = np.uint64(0)
            for offset in range(SHINGLE):
                state = (state + own[position + offset]) * _ODD
            shingles[position] = (state ^ state >> np.uint64(29)) * _ODD >> np.uint64(32)
        shingles[-3:] = shingles[-4]
        for position in range(0, len(shingles) - 3, 4):  # four for each load and store of a minimum
            a, b, c, d = shingles[position : position + 4]
            for k in range(HASHES):
                m = multipliers[k]
                least = min(np.uint32(a * m), np.uint32(b * m), np.uint32(c * m), np.uint32(d * m))
                smallest[k] = min(smallest[k], least)
    return minima
