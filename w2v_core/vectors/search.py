"""Exact top-k by cosine for many queries at once, in memory that does not grow with the table.

Scores come from one matrix product a tile. Selecting from every tile would cost several times
the product, so each query keeps a floor, its k-th best score so far, and only scores above the
floor are looked at again: about k·ln(n) of n.
"""

from collections.abc import Sequence

import numpy as np

from w2v_core.vectors.table import unit

QUERY_BLOCK = 1024
TILE = 1024  # candidates; with a full block of queries, 4 MB of scores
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
    for start in range(0, len(queries) if k else 0, QUERY_BLOCK):
        block = slice(start, start + QUERY_BLOCK)
        best = _search(unit(queries[block]), vectors, k, candidates, excluded[block])
        rows[block], cosines[block] = best.rows, best.scores
    return rows, cosines


def padded(row_lists: Sequence[Sequence[int] | np.ndarray], fill: int = NO_ROW) -> np.ndarray:
    """Lists of rows of any lengths as one array."""
    table = np.full((len(row_lists), max(map(len, row_lists), default=0)), fill, np.intp)
    for line, rows in zip(table, row_lists, strict=True):
        line[: len(rows)] = rows
    return table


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
        order = np.lexsort((-scores, queries))  # stable, so ties stay in row order
        kept = order[np.searchsorted(queries[order], np.arange(count))[:, None] + np.arange(k)]
        self.rows, self.scores, self._offers, self._waiting = rows[kept], scores[kept], [], 0


def _search(
    queries: np.ndarray, vectors: np.ndarray, k: int, candidates: np.ndarray, excluded: np.ndarray
) -> _Best:
    best = _Best(len(queries), k)
    barred_query, slot = np.nonzero(np.isin(excluded, candidates))
    barred_place = np.searchsorted(candidates, excluded[barred_query, slot])
    tile = max(TILE, k)
    for start in range(0, len(candidates), tile):
        rows = candidates[start : start + tile]
        scores = (queries @ unit(vectors[rows]).T).astype(np.float32, copy=False)
        here = (barred_place >= start) & (barred_place < start + tile)
        scores[barred_query[here], barred_place[here] - start] = -np.inf
        if start == 0:  # no floor yet
            hits = np.flatnonzero(scores >= np.partition(scores, -k)[:, -k, None])
        else:
            hits = np.flatnonzero(scores > best.scores[:, -1:])
        query, place = np.divmod(hits, len(rows))
        best.offer(query, rows[place], scores.ravel()[hits])
    best.settle()
    return best
