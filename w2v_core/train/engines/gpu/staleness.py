"""How many programs may train at once, and how fast each row may then learn.

A program reads a row, and adds its step some microseconds later. Steps taken in between cannot see
each other, so they add up as in one large batch, and a row overshoots once

    learning rate x programs x its load

passes a constant. A limit set by the busiest row would allow only a handful of programs, since
every record visits the root of the Huffman tree. Instead, each row's learning rate gets a bound of
its own. That slows only the rows that are updated most often, and does not change the optimum.
"""

from typing import NamedTuple, Self

import numpy as np

from w2v_core.train.traffic import Traffic

STALE_BUDGET = 2.0  # simulated programs diverge from about 8; docs/gpu.md has the figures


class StalenessLimits(NamedTuple):
    """With n programs, a row learns at `min(alpha, its budget / n)`."""

    input_budget: np.ndarray
    output_budget: np.ndarray
    programs: int  # the most that leave half of each table's updates at the full learning rate

    @classmethod
    def of(cls, traffic: Traffic, alpha: float) -> Self:
        # A row's load is the number of scores that it takes part in, for one record.
        scores = (traffic.inputs * traffic.rows_scored, traffic.outputs)
        loads = [np.maximum(count / traffic.records, 1e-12) for count in scores]
        typical = max(np.quantile(load, 0.5, weights=load, method="inverted_cdf") for load in loads)
        input_budget, output_budget = ((STALE_BUDGET / load).astype(np.float32) for load in loads)
        return cls(input_budget, output_budget, max(int(STALE_BUDGET / (alpha * typical)), 1))
