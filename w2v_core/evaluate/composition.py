"""Measures composed vectors on words whose real vectors are held out."""

import numpy as np

from w2v_core.vectors.compose import compose
from w2v_core.vectors.scoring.score import Score, score, share
from w2v_core.vectors.search import top_k
from w2v_core.vectors.table import VectorTable, unit

NEAR = 100  # neighbours


def score_composition(table: VectorTable, words: int = 1000, seed: int = 0) -> Score:
    """How often a word's real vector is among the nearest to the one composed without it.

    Args:
        table: The vectors to test.
        words: How many words to draw. They come from the rarer half of the vocabulary, which
            unknown words resemble most.
        seed: The seed of that draw.
    """
    rarer = table.rows_by_count()[len(table) // 2 :]
    drawn = np.random.default_rng(seed).permutation(rarer)[:words]
    composed = {row: c for row in drawn if (c := compose(table, str(table.index_to_key[row])))}
    rows = np.fromiter(composed, np.intp)
    guesses = np.array([c.vector for c in composed.values()]).reshape(-1, table.vector_size)
    found, _ = top_k(guesses, table.vectors, NEAR)
    hits = int((found == rows[:, None]).sum())
    cosine = share(float((unit(guesses) * unit(table.vectors[rows])).sum()), len(rows))
    chance = min(1, NEAR / len(table))
    return score(
        f"hit@{NEAR}", share(hits, len(rows)), len(rows), len(drawn), cosine=cosine, chance=chance
    )
