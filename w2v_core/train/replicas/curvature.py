"""The curvature of the loss along a row, from the second moment of the other table's rows.

A score is the dot product of an input row and an output row. So the loss curves most sharply, for a
row of one table, along the directions in which the rows of the other table are large.

A few directions hold most of that, and the rest are much alike. Keeping only those few makes both
measuring and using it linear in the vector size.
"""

from typing import NamedTuple, Self

import numpy as np
import torch

from w2v_core.train.replicas.groups import all_reduce_sum, process_rank
from w2v_core.train.tables import Rows, Tables

SAMPLED_ROWS, ITERATIONS = 512, 2
AXES = 32  # directions kept; with 16, eight CBOW replicas lose a point of analogy accuracy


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
            axes = torch.linalg.qr(all_reduce_sum(rows.T @ (rows @ axes))).Q
        along = rows @ axes
        values, turn = torch.linalg.eigh(all_reduce_sum(along.T @ along))
        elsewhere = (all_reduce_sum(rows.square().sum()) - values.sum()) / max(size - AXES, 1)
        return cls(torch.cat([values, elsewhere[None]]).float(), (axes @ turn).float())


class Sample:
    """Rows of a table in proportion to their visits, from each replica in turn.

    Early in training, each replica may grow along directions that the others have yet to use.
    """

    def __init__(
        self, tables: Tables, replicas: list[Rows], table: str, visits: np.ndarray
    ) -> None:
        quantiles = (np.arange(SAMPLED_ROWS) + 0.5) / SAMPLED_ROWS
        picked = np.searchsorted(np.cumsum(visits) / visits.sum(), quantiles)
        self._size, self._sources, first = tables.size, [], 0
        for name in ("inputs",) if table == "inputs" else ("outputs", "nodes"):
            shared, owned = tables.blocks()[name], len(replicas[0][name])
            rows = torch.tensor(picked[(picked >= first) & (picked < first + len(shared))] - first)
            self._sources.append((shared, rows[rows >= owned]))
            for turn, replica in enumerate(replicas):
                self._sources.append((replica[name], rows[rows < owned][turn :: len(replicas)]))
            first += len(shared)

    def rows(self) -> torch.Tensor:
        return torch.cat([source[rows, : self._size] for source, rows in self._sources])
