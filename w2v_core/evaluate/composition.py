"""Measures composed vectors: on words whose real vectors are held out, and on misspelt words."""

import numpy as np

from w2v_core.errors import UserError
from w2v_core.vectors.compose import compose
from w2v_core.vectors.geometry import unit
from w2v_core.vectors.scoring.score import Score, score, share
from w2v_core.vectors.search import top_k
from w2v_core.vectors.table import VectorTable

NEAR_UNSEEN, NEAR_MISSPELT = 100, 1  # neighbours
MISSPELT_AMONG = 10_000  # most frequent words
FEWEST_CHARACTERS, FEWEST_BYTES = 3, 6  # to misspell: three Chinese characters, or six letters


def score_composition(table: VectorTable, words: int = 1000, seed: int = 0) -> Score:
    """How often a word's real vector is among the nearest to the one composed without it.

    Args:
        table: The vectors to test. They must not have their spelling mixed in, as refined ones with
            subwords have, or the answers are in the questions.
        words: How many words to hold out. They come from the rarer half of the vocabulary, which
            unknown words resemble most, and are at most a fifth of it.
        seed: The seed of that draw.
    """
    ranked = table.rows_by_count()
    rarer = ranked[len(table) // 2 :]
    drawn = np.random.default_rng(seed).permutation(rarer)[: min(words, len(rarer) // 5 + 1)]
    others = [table.index_to_key[row] for row in ranked[~np.isin(ranked, drawn)]]
    rest = table.vectors_for_all(others, copy_vecattrs=True)  # its n-grams are fitted anew
    queries = {int(row): str(table.index_to_key[row]) for row in drawn}
    return _score(table, rest, queries, NEAR_UNSEEN)


def score_misspellings(table: VectorTable, words: int = 1000, seed: int = 0) -> Score:
    """How often a frequent word is the nearest to a misspelling of it that is no key.

    Args:
        table: The vectors to test.
        words: How many words to misspell, by dropping, doubling, replacing or swapping a character.
        seed: The seed of the words and the slips.
    """
    rng = np.random.default_rng(seed)
    keys = {
        int(row): str(table.index_to_key[row]) for row in table.rows_by_count()[:MISSPELT_AMONG]
    }
    rows = [
        r
        for r, key in keys.items()
        if len(key) >= FEWEST_CHARACTERS and len(key.encode()) >= FEWEST_BYTES
    ]
    if not rows:
        raise UserError("No key is long enough to misspell. These vectors seem not to be of words.")
    drawn = rng.permutation(rows)[:words]
    slips = {int(row): _misspelt(keys[row], keys[rng.choice(rows)], rng) for row in drawn}
    unknown = {row: slip for row, slip in slips.items() if not table.has_index_for(slip)}
    return _score(table, table, unknown, NEAR_MISSPELT)


def _misspelt(word: str, other: str, rng: np.random.Generator) -> str:
    at = int(rng.integers(len(word) - 1))
    slips = word[at + 1], word[at] + word[at : at + 2], word[at] + other[1], word[at + 1] + word[at]
    return word[:at] + slips[rng.integers(len(slips))] + word[at + 2 :]


def _score(table: VectorTable, composer: VectorTable, queries: dict[int, str], near: int) -> Score:
    """`queries` has a word for each row of `table` that it should find."""
    composed = {row: c for row, word in queries.items() if (c := compose(composer, word))}
    rows = np.fromiter(composed, np.intp)
    guesses = np.array([c.vector for c in composed.values()]).reshape(-1, table.vector_size)
    found, _ = top_k(guesses, table.vectors, near)
    hits = int((found == rows[:, None]).sum())
    cosine = share(float((unit(guesses) * unit(table.vectors[rows])).sum()), len(rows))
    chance = min(1, near / len(table))
    return score(
        f"hit@{near}", share(hits, len(rows)), len(rows), len(queries), cosine=cosine, chance=chance
    )
