"""The vectors that training starts from."""

from collections.abc import Iterator

import numpy as np

PIECE = 2**17  # floats, which stay in a core's cache


def initial_vectors(rows: int, size: int, seed: int) -> Iterator[np.ndarray]:
    """Some rows at a time, uniform within ±1/size, as in gensim. Output rows start at zero."""
    rng, step = np.random.default_rng(seed), max(PIECE // size, 1)
    for start in range(0, rows, step):
        yield (rng.random((min(step, rows - start), size), np.float32) - 0.5) * (2 / size)
