"""Word similarity: how well cosines follow people's ratings of word pairs."""

from typing import Any

import numpy as np

from w2v_core.errors import UserError
from w2v_core.vectors.geometry import unit
from w2v_core.vectors.scoring.files import Pair
from w2v_core.vectors.scoring.lexicon import Lexicon
from w2v_core.vectors.scoring.score import Score, score
from w2v_core.vectors.search import NO_ROW


def score_pairs(lexicon: Lexicon, pairs: list[Pair]) -> Score:
    ratings, cosines, covered = _compared(lexicon, pairs)
    correlations = _correlations(ratings[covered], cosines[covered])
    pearson, spearman = (float(c.statistic) for c in correlations) if correlations else (None, None)
    return score("Spearman", spearman, int(covered.sum()), len(covered), pearson=pearson)


def gensim_result(
    lexicon: Lexicon, pairs: list[Pair], unknown_is_zero: bool
) -> tuple[Any, Any, float]:
    ratings, cosines, covered = _compared(lexicon, pairs)
    used = covered | unknown_is_zero
    correlations = _correlations(ratings[used], cosines[used])
    if correlations is None:
        raise UserError(
            f"{covered.sum()} of {len(pairs)} pairs have vectors, and they give no correlation. "
            "Use a file in the language of the vectors."
        )
    return *correlations, float(100 * (~covered).mean())


def _compared(lexicon: Lexicon, pairs: list[Pair]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ratings, cosines (0 for an unknown word), and which pairs are known."""
    rows = lexicon.rows(word for pair in pairs for word in pair[:2]).reshape(-1, 2)
    covered = (rows != NO_ROW).all(axis=1)
    cosines = np.zeros(len(pairs))
    cosines[covered] = unit(lexicon.vectors[rows[covered]]).prod(axis=1).sum(axis=1)
    return np.array([pair.rating for pair in pairs]), cosines, covered


def _correlations(ratings: np.ndarray, cosines: np.ndarray) -> tuple[Any, Any] | None:
    from scipy import stats  # takes half a second

    if len(set(ratings)) < 2 or len(set(cosines)) < 2:
        return None
    return stats.pearsonr(ratings, cosines), stats.spearmanr(ratings, cosines)
