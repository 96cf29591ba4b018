"""Exact top-k by cosine for many queries at once, in memory that does not grow with the table.

The table is scored a tile at a time, with one matrix product each. A top-k selection on every tile
would cost several times as much as the product. So each query keeps a threshold, its k-th best
score so far. One pass takes the maximum of each group of scores, and only the groups whose maximum
is above the threshold are read again: about k·ln(n) of them, for a table of n rows.
"""

from collections.abc import Sequence

import numpy as np

from w2v_core.system.threads import run_in_threads
from w2v_core.vectors.geometry import unit

QUERY_BLOCK = 1024
TILE = 2048  # candidates; with a full block of queries, 8 MB of scores
GROUPS = 64  # in a tile
NO_ROW = -1


def top_k(
    queries: np.ndarray,
    vectors: np.ndarray,
    k: int,
    candidates: np.ndarray | None = None,
    excluded: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `vectors` nearest to each query, best first, and their cosines.

    `candidates` are the rows to search, ascending. `excluded[i]` are rows that query i may not
    return, padded with NO_ROW. Ties go to the lower row, and places left over hold NO_ROW.
    """
    candidates = np.arange(len(vectors)) if candidates is None else candidates
    excluded = np.empty((len(queries), 0), np.intp) if excluded is None else excluded
    k = max(0, min(k, len(candidates)))
    rows = np.empty((len(queries), k), np.intp)
    cosines = np.empty((len(queries), k), np.float32)

    def search(start: int) -> None:
        block = slice(start, start + QUERY_BLOCK)
        best = _search(unit(queries[block]), vectors, k, candidates, excluded[block])
        rows[block], cosines[block] = best.rows, best.scores

    run_in_threads(search, range(0, len(queries) if k else 0, QUERY_BLOCK))
    return rows, cosines


def padded(row_lists: Sequence[Sequence[int] | np.ndarray], fill: int = NO_ROW) -> np.ndarray:
    """Lists of rows of any lengths as one array."""
    table = np.full((len(row_lists), max(map(len, row_lists), default=0)), fill, np.intp)
    for line, rows in zip(table, row_lists, strict=True):
        line[: len(rows)] = rows
    return table


class _Best:
    """The k best rows so far for each query. New rows are buffered, and sorted in together."""

    def __init__(self, queries: int, k: int) -> None:
        self.rows = np.full((queries, k), NO_ROW, np.intp)
        self.scores = np.full((queries, k), -np.inf, np.float32)
        self._buffer: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._buffered = 0

    def add(self, queries: np.ndarray, rows: np.ndarray, scores: np.ndarray) -> None:
        self._buffer.append((queries, rows, scores))
        self._buffered += len(rows)
        if self._buffered >= self.rows.size:
            self.merge()

    def merge(self) -> None:
        count, k = self.rows.shape
        held = (np.arange(count).repeat(k), self.rows.ravel(), self.scores.ravel())
        queries, rows, scores = map(np.concatenate, zip(held, *self._buffer, strict=True))
        order = np.lexsort((-scores, queries.astype(np.int16)))  # stable: ties stay in row order
        kept = order[np.searchsorted(queries[order], np.arange(count))[:, None] + np.arange(k)]
        self.rows, self.scores, self._buffer, self._buffered = rows[kept], scores[kept], [], 0


def _search(
    queries: np.ndarray, vectors: np.ndarray, k: int, candidates: np.ndarray, excluded: np.ndarray
) -> _Best:
    best = _Best(len(queries), k)
    excluded_query, slot = np.nonzero(np.isin(excluded, candidates))
    excluded_place = np.searchsorted(candidates, excluded[excluded_query, slot])
    groups = max(GROUPS, k)
    group_size = max(1, min(TILE, len(candidates)) // groups)
    grouped = np.empty((groups, group_size, len(queries)), np.float32)
    scores = grouped.reshape(-1, len(queries))
    for start in range(0, len(candidates), len(scores)):
        rows = candidates[start : start + len(scores)]
        np.matmul(unit(vectors[rows]), queries.T, out=scores[: len(rows)])
        scores[len(rows) :] = -np.inf
        here = (excluded_place >= start) & (excluded_place < start + len(rows))
        scores[excluded_place[here] - start, excluded_query[here]] = -np.inf

        maxima = np.fmax.reduce(grouped, axis=1)
        threshold = best.scores[:, -1]
        if start == 0:  # no best yet, but at least k scores reach the k-th highest maximum
            threshold = np.nextafter(np.partition(maxima, -k, axis=0)[-k], -np.inf)
        group, query = np.divmod(np.flatnonzero(maxima > threshold), len(queries))
        near = grouped[group, :, query]
        hit, member = np.nonzero(near > threshold[query, None])
        best.add(query[hit], rows[group[hit] * group_size + member], near[hit, member])
    best.merge()
    return best
