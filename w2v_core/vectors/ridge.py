"""Ridge regression with a sparse matrix of ones, by dual coordinate ascent.

See Shalev-Shwartz and Zhang (2013). It visits one word at a time, and moves that word's n-grams
as far as is best for it. With a penalty as strong as ours, a few passes settle it.
"""

from pathlib import Path

import numpy as np

from w2v_core.jit import simd
from w2v_core.jit.cache import cached
from w2v_core.jit.simd import CACHE_LINE, LANES
from w2v_core.system.threads import run_in_threads

PASSES = 4
# Each dimension is a problem of its own, so threads share no numbers, and the result is the same
# for any number of them. So many dimensions are solved together.
BLOCK = CACHE_LINE
AHEAD = 2  # words whose n-grams are fetched early


def solve(
    offsets: np.ndarray, columns: np.ndarray, scales: np.ndarray, targets: np.ndarray,
    weights: np.ndarray, solution: np.ndarray,
) -> None:  # fmt: skip
    """Fills `solution` with the Z that minimises |Z|² + Σ weights[i] |A[i] Z - targets[i]|².

    Row i of A holds `scales[i]` at `columns[offsets[i]:offsets[i + 1]]`.
    """
    order = np.random.default_rng(0).permutation(len(targets))  # like words lie side by side
    slack = (1 / weights).astype(np.float32)

    def solve_block(start: int) -> None:
        block = slice(start, start + BLOCK)
        width = targets[:, block].shape[1]
        errors = np.pad(targets[:, block].astype(np.float32), [(0, 0), (0, BLOCK - width)])
        found = _aligned_zeros(len(solution))
        for _ in range(PASSES):
            _sweep(order, offsets, columns, scales, slack, errors, found)
        solution[:, block] = found[:, :width]

    run_in_threads(solve_block, range(0, targets.shape[1], BLOCK))


def _aligned_zeros(rows: int) -> np.ndarray:
    """Each row is one cache line, where NumPy would lay it across two."""
    memory = np.zeros((rows + 1) * BLOCK, np.float32)
    start = -memory.ctypes.data // memory.itemsize % BLOCK
    return memory[start : start + rows * BLOCK].reshape(rows, BLOCK)


@cached(Path(simd.__file__), variant=LANES, **simd.KERNEL_OPTIONS)
def _sweep(
    order: np.ndarray, offsets: np.ndarray, columns: np.ndarray, scales: np.ndarray,
    slack: np.ndarray, targets: np.ndarray, solution: np.ndarray,
) -> None:  # fmt: skip
    """Each step also lowers its target by the part that the penalty will leave unexplained."""
    for turn, row in enumerate(order):
        later = order[min(turn + AHEAD, len(order) - 1)]
        for at in range(offsets[later], offsets[later + 1]):
            simd.prefetch(solution, columns[at] * BLOCK)
        simd.prefetch(targets, later * BLOCK)

        first, stop, scale = offsets[row], offsets[row + 1], simd.splat(scales[row])
        rate = simd.splat(1 / (slack[row] + scales[row] ** 2 * (stop - first)))
        for lane in range(0, BLOCK, LANES):
            total = simd.splat(0.0)
            for at in range(first, stop):
                total = total + simd.load(solution, columns[at] * BLOCK + lane)
            target = simd.load(targets, row * BLOCK + lane)
            change = rate * (target - scale * total)
            simd.store(targets, row * BLOCK + lane, target - simd.splat(slack[row]) * change)
            for at in range(first, stop):
                place = columns[at] * BLOCK + lane
                simd.store(solution, place, simd.load(solution, place) + scale * change)
