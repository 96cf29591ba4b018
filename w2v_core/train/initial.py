"""The vectors that training starts from."""

from collections.abc import Iterator

import numpy as np

FLOATS_AT_ONCE = 2**17  # few enough to stay in a core's cache


def initial_vectors(rows: int, size: int, seed: int) -> Iterator[np.ndarray]:
    """Some rows at a time, uniform within ±1/size, as in gensim. Output rows start at zero."""
    rng, step = np.random.default_rng(seed), max(FLOATS_AT_ONCE // size, 1)
    for start in range(0, rows, step):
        yield (rng.random((min(step, rows - start), size), np.float32) - 0.5) * (2 / size)
