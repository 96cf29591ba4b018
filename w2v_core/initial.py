"""The vectors that training starts from."""

import numpy as np


def initial_vectors(rows: int, size: int, seed: int) -> np.ndarray:
    """Uniform within ±1/size, as in gensim. Output rows start at zero."""
    uniform = np.random.default_rng(seed).random((rows, size), np.float32)
    uniform -= 0.5
    uniform *= 2 / size
    return uniform
