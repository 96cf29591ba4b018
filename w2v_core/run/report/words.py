"""What the page's script needs: vectors for the neighbour search, and the t-SNE map."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from w2v_core.vectors.geometry import unit
from w2v_core.vectors.search import top_k
from w2v_core.vectors.table import VectorTable

EMBEDDED_NUMBERS = 2_000_000  # 5 MB of the page: 20,000 words of size 100
AROUND_CHOSEN = 12  # neighbours on the map for each chosen word
COLOURS = 8


def explorer_data(
    vectors: VectorTable, chosen: Sequence[str], map_size: int, seed: int
) -> dict[str, Any]:
    """The map shows the `chosen` words with their neighbours, or else the most frequent words."""
    by_count, chosen_rows = vectors.rows_by_count(), list(dict.fromkeys(vectors.rows(chosen)))
    frequent = by_count[: EMBEDDED_NUMBERS // vectors.vector_size]
    mapped = _with_neighbours(vectors, chosen_rows, frequent) if chosen else by_count[:map_size]
    rows = np.concatenate([mapped, frequent[~np.isin(frequent, mapped)]])
    units = unit(vectors.vectors[rows])
    with threadpool_limits(1):  # so that the seed alone decides the map, on any number of cores
        places = _tsne(units[: len(mapped)], seed)
        colours = _regions(places, min(len(chosen_rows) or COLOURS, COLOURS), seed)
    return {
        "words": [str(vectors.index_to_key[row]) for row in rows],
        "size": vectors.vector_size,
        "vectors": base64.b64encode((units * 32767).round().astype("<i2").tobytes()).decode(),
        # These describe the first of the words.
        "places": places.round(4).tolist(),
        "colours": colours.tolist(),
        "chosen": len(chosen_rows),
    }


def _with_neighbours(vectors: VectorTable, rows: list[int], among: np.ndarray) -> np.ndarray:
    nearest, _ = top_k(vectors.vectors[rows], vectors.vectors, AROUND_CHOSEN + 1, np.sort(among))
    return np.concatenate([rows, np.setdiff1d(nearest, rows)])


def _tsne(units: np.ndarray, seed: int) -> np.ndarray:
    """A place in the unit square for each vector."""
    perplexity = min(30, (len(units) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, init="random", random_state=seed % 2**32)
    places = tsne.fit_transform(units).astype(float)
    return np.asarray((places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-12))


def _regions(places: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Colours only guide the eye, so they follow the map and not the vectors."""
    regions = min(most, len(np.unique(places, axis=0)))
    return np.asarray(KMeans(regions, random_state=seed % 2**32).fit_predict(places))
