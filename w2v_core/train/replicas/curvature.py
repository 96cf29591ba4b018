"""The curvature of the loss along a row, from the second moment of the other table's rows.

A score is the dot product of an input row and an output row. So the loss curves most sharply, for a
row of one table, along the directions in which the rows of the other table are large.

A few directions hold most of that, and the rest are much alike. Keeping only those few makes both
measuring and using it linear in the vector size.
"""

from typing import NamedTuple, Self

import numpy as np

from w2v_core.train.arrays import Array, beside, library_of
from w2v_core.train.replicas.groups import all_reduce_sum, process_rank
from w2v_core.train.tables import Rows, Tables

SAMPLED_ROWS, ITERATIONS = 512, 2
AXES = 32  # directions kept; with 16, eight CBOW replicas lose a point of analogy accuracy


class Curvature(NamedTuple):
    values: Array  # along each axis, and last along any other direction
    axes: Array  # in columns

    @classmethod
    @np.errstate(all="ignore")  # the loss reports divergence
    def of(cls, sample: Array) -> Self:
        """By subspace iteration."""
        xp, (count, size) = library_of(sample), sample.shape
        finite = xp.where(xp.isfinite(sample), sample, 0)
        rows = xp.asarray(finite, dtype=xp.float64) / count**0.5
        axes = beside(rows, np.random.default_rng(0).standard_normal((size, min(size, AXES))))
        for _ in range(ITERATIONS):
            axes = xp.linalg.qr(rows.T @ (rows @ axes)).Q
        along = rows @ axes
        values, turn = xp.linalg.eigh(along.T @ along)
        elsewhere = ((rows * rows).sum() - values.sum()) / max(size - AXES, 1)
        exact = xp.concatenate([values, elsewhere[None]]), axes @ turn
        return cls(*(xp.asarray(part, dtype=xp.float32) for part in exact))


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
            rows = picked[(picked >= first) & (picked < first + len(shared))] - first
            self._sources.append((shared, rows[rows >= owned]))
            for turn, replica in enumerate(replicas):
                self._sources.append((replica[name], rows[rows < owned][turn :: len(replicas)]))
            first += len(shared)

    def rows(self) -> Array:
        """The same on every rank, which each give some of them."""
        parts = [source[rows, : self._size] for source, rows in self._sources]
        own, (rank, ranks) = library_of(parts[0]).concatenate(parts), process_rank()
        own[np.flatnonzero(np.arange(len(own)) % ranks != rank)] = 0
        return all_reduce_sum(own)
