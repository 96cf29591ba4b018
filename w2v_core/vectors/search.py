"""Exact top-k by cosine for many queries at once, in memory that does not grow with the table.

Scores come from one matrix product a tile. Selecting from every tile would cost several times
the product, so each query keeps a floor, its k-th best score so far. One pass takes the peak of
each group of scores, and only groups that peak above the floor are read again: about k·ln(n).
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import ThreadpoolController

from w2v_core.vectors.table import unit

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

    share_cores(search, range(0, len(queries) if k else 0, QUERY_BLOCK))
    return rows, cosines


def padded(row_lists: Sequence[Sequence[int] | np.ndarray], fill: int = NO_ROW) -> np.ndarray:
    """Lists of rows of any lengths as one array."""
    table = np.full((len(row_lists), max(map(len, row_lists), default=0)), fill, np.intp)
    for line, rows in zip(table, row_lists, strict=True):
        line[: len(rows)] = rows
    return table


def share_cores(work: Callable[[int], None], parts: range) -> None:
    """Gives BLAS's cores a part each. In BLAS's own hands, all but one idle between products."""
    if len(parts) < 2:
        for part in parts:
            work(part)
        return
    blas = ThreadpoolController().select(user_api="blas")
    cores = min((library["num_threads"] for library in blas.info()), default=1)
    with blas.limit(limits=max(1, cores // len(parts))), ThreadPoolExecutor(cores) as pool:
        list(pool.map(work, parts))


class _Best:
    """The k best rows so far for each query. Offers wait until a sort is worth its cost."""

    def __init__(self, queries: int, k: int) -> None:
        self.rows = np.full((queries, k), NO_ROW, np.intp)
        self.scores = np.full((queries, k), -np.inf, np.float32)
        self._offers: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._waiting = 0

    def offer(self, queries: np.ndarray, rows: np.ndarray, scores: np.ndarray) -> None:
        self._offers.append((queries, rows, scores))
        self._waiting += len(rows)
        if self._waiting >= self.rows.size:
            self.settle()

    def settle(self) -> None:
        count, k = self.rows.shape
        held = (np.arange(count).repeat(k), self.rows.ravel(), self.scores.ravel())
        queries, rows, scores = map(np.concatenate, zip(held, *self._offers, strict=True))
        order = np.lexsort((-scores, queries.astype(np.int16)))  # stable: ties stay in row order
        kept = order[np.searchsorted(queries[order], np.arange(count))[:, None] + np.arange(k)]
        self.rows, self.scores, self._offers, self._waiting = rows[kept], scores[kept], [], 0


def _search(
    queries: np.ndarray, vectors: np.ndarray, k: int, candidates: np.ndarray, excluded: np.ndarray
) -> _Best:
    best = _Best(len(queries), k)
    barred_query, slot = np.nonzero(np.isin(excluded, candidates))
    barred_place = np.searchsorted(candidates, excluded[barred_query, slot])
    groups = max(GROUPS, k)
    group_size = max(1, min(TILE, len(candidates)) // groups)
    grouped = np.empty((groups, group_size, len(queries)), np.float32)
    scores = grouped.reshape(-1, len(queries))
    for start in range(0, len(candidates), len(scores)):
        rows = candidates[start : start + len(scores)]
        np.matmul(unit(vectors[rows]), queries.T, out=scores[: len(rows)])
        scores[len(rows) :] = -np.inf
        here = (barred_place >= start) & (barred_place < start + len(rows))
        scores[barred_place[here] - start, barred_query[here]] = -np.inf

        peaks = np.fmax.reduce(grouped, axis=1)
        floor = best.scores[:, -1]
        if start == 0:  # k groups reach the k-th highest peak, so k scores do
            floor = np.nextafter(np.partition(peaks, -k, axis=0)[-k], -np.inf)
        group, query = np.divmod(np.flatnonzero(peaks > floor), len(queries))
        near = grouped[group, :, query]
        hit, member = np.nonzero(near > floor[query, None])
        best.offer(query[hit], rows[group[hit] * group_size + member], near[hit, member])
    best.settle()
    return best
