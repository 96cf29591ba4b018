"""The vectors that training starts from."""

import numpy as np

from w2v_core.system.threads import run_in_threads
from w2v_core.train.arrays import Array, assign

FLOATS_AT_ONCE = 2**19  # 2 MB: a huge page, which the thread that first writes to it has to clear


def randomise(table: Array, seed: int) -> None:
    """Uniform within ±1/size, as in gensim. Output rows start at zero instead."""
    rows, size = table.shape
    step = max(FLOATS_AT_ONCE // size // 2, 1) * 2

    def fill(start: int) -> None:
        # Each of the generator's steps gives two floats, so the rows are those of one long draw.
        rng = np.random.Generator(np.random.PCG64(seed).advance(start * size // 2))
        drawn = rng.random((min(step, rows - start), size), np.float32)
        assign(table[start : start + step], (drawn - 0.5) * (2 / size))

    run_in_threads(fill, range(0, rows, step))
