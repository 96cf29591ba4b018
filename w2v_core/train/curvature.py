"""The second moment of a table's rows, which sets how stiff the other table's rows are.

A few directions hold most of it, and the rest are much alike. Keeping only those few makes both
measuring and using it linear in the vector size.
"""

from typing import NamedTuple, Self

import numpy as np
import torch

from w2v_core.train.groups import process_rank, summed

SAMPLED_ROWS, ITERATIONS = 512, 2
AXES = 32  # with 16, eight replicas lose an analogy point in CBOW


class Curvature(NamedTuple):
    values: torch.Tensor  # along each axis, and last along any other direction
    axes: torch.Tensor  # in columns

    @classmethod
    def of(cls, sample: torch.Tensor) -> Self:
        """By subspace iteration, over the samples of all processes."""
        size, pooled = sample.shape[1], len(sample) * process_rank()[1]
        rows = sample.nan_to_num(0, 0, 0).double() / pooled**0.5  # the loss reports divergence
        start = np.random.default_rng(0).standard_normal((size, min(size, AXES)))
        axes = rows.new_tensor(start)
        for _ in range(ITERATIONS):
            axes = torch.linalg.qr(summed(rows.T @ (rows @ axes))).Q
        along = rows @ axes
        values, turn = torch.linalg.eigh(summed(along.T @ along))
        elsewhere = (summed(rows.square().sum()) - values.sum()) / max(size - AXES, 1)
        return cls(torch.cat([values, elsewhere[None]]).float(), (axes @ turn).float())


def typical_rows(visits: np.ndarray, device: torch.device) -> torch.Tensor:
    """Rows picked in proportion to their visits."""
    quantiles = (np.arange(SAMPLED_ROWS) + 0.5) / SAMPLED_ROWS
    return torch.tensor(np.searchsorted(np.cumsum(visits) / visits.sum(), quantiles), device=device)
