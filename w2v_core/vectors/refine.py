"""Turns trained tables into vectors whose neighbours are true ones. docs/quality.md has the method.

Every step commutes with a rotation of the tables, so releases that are aligned stay so.
"""

from collections.abc import Callable, Sequence

import numpy as np

from w2v_core.system.threads import run_in_threads
from w2v_core.vectors.geometry import procrustes, unit
from w2v_core.vectors.spelling import Spellings
from w2v_core.vectors.subwords import Subwords

STEADY_WORDS = 30_000  # the most frequent, on which the rotation and the spread are measured
WHITENING = 0.25  # each direction is divided by its variance to this power; 0.5 would level them
NOISY_COUNT = 4  # a word seen so often is as much noise as meaning
UNSEEN_RARITY = 0.5  # a word that was never seen is as uncertain as one seen a dozen times
# With fewer words or dimensions, a direction is one topic, and cannot be damped or spared.
FEWEST_WORDS, FEWEST_DIMENSIONS = 1000, 10
# Spelling weighs 1 beside a word's own vector, and for a rare word more: `EXTRA` at most, and half
# of that at the count `HALFWAY`. Each has a value for an ample corpus, and for a tenth of one.
AMPLE_TOKENS, EXTRA, HALFWAY = 15_000_000, (2.0, 4.5), (10, 300)
LEAST_VARIANCE = 0.01  # of the mean; a direction that is all but empty must not be blown up
BLOCK = 16_384  # words that are worked on at a time


def merged(inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The mean of each word's two vectors, once the output table is turned onto the input table.

    Both estimate the same meaning, so their mean has less noise. Added as they are, they would also
    draw a word towards those that it stands next to, which are seldom its synonyms.
    """
    result = inputs - inputs.mean(axis=0, dtype=np.float64).astype(np.float32)
    if len(outputs) != len(inputs):  # trained without negative sampling
        return _each_block(result, lambda rows: result[rows])
    centre = outputs.mean(axis=0, dtype=np.float64).astype(np.float32)
    turn = procrustes(outputs[:STEADY_WORDS] - centre, result[:STEADY_WORDS])

    def both(rows: slice) -> np.ndarray:
        is_trained = outputs[rows].any(axis=1, keepdims=True)
        return unit(result[rows]) + is_trained * (unit(outputs[rows] - centre) @ turn)

    return _each_block(result, both)


def refine(
    vectors: np.ndarray, words: Sequence[str], counts: np.ndarray, subwords: Subwords | None,
    is_phrase: np.ndarray | bool = False,
) -> Subwords | None:  # fmt: skip
    """Changes what `merged` gave, in place. Returns its `subwords`, moved into the new space."""
    is_large = len(vectors) >= FEWEST_WORDS and vectors.shape[1] >= FEWEST_DIMENSIONS
    whitening = _whitening(vectors[:STEADY_WORDS]) if is_large else None
    if subwords:
        scarcity = np.clip(np.log10(AMPLE_TOKENS / counts.sum()), 0, 1) * is_large
        is_word = np.broadcast_to(np.logical_not(is_phrase), len(words))

        subwords = subwords.widened() if is_large else subwords  # `transformed` narrows them again
        predict = subwords.predict

        def with_spelling(rows: slice) -> np.ndarray:
            # A phrase would gain only a likeness to its own words, and crowd their neighbours.
            weights = _spelling_weights(words[rows], counts[rows], scarcity) * is_word[rows]
            return vectors[rows] + weights[:, None] * predict(words[rows])

        _each_block(vectors, with_spelling)
    if whitening is None:
        return subwords

    # A rare word's vector is mostly noise, and so lands among any word's neighbours by chance. It
    # is moved along the direction that rare words share anyway, which frequent words then lack.
    is_rare = counts <= np.median(counts)
    rarity = unit(is_rare.astype(np.float32) @ vectors @ whitening)
    transform = whitening - np.outer(whitening @ rarity, rarity)
    noise = np.sqrt(NOISY_COUNT / counts).astype(np.float32)
    _each_block(vectors, lambda rows: unit(vectors[rows] @ transform) + noise[rows, None] * rarity)
    if subwords:
        subwords = subwords.transformed(transform)
        subwords.vectors[0] = UNSEEN_RARITY * rarity  # from which a composed vector starts
    return subwords


def _spelling_weights(words: Sequence[str], counts: np.ndarray, scarcity: float) -> np.ndarray:
    """The rarer a word, the more its spelling says that its contexts have not.

    In a small corpus, English needs its endings for much more frequent words. Chinese would gain
    only look-alikes, such as 手腕 for 手机.
    """
    scarcities = np.where(Spellings(words).ideographs() > 0, 0, scarcity)
    extra, halfway = (ample * (tenth / ample) ** scarcities for ample, tenth in (EXTRA, HALFWAY))
    return np.asarray(1 + extra * halfway / (counts + halfway), np.float32)


def _whitening(vectors: np.ndarray) -> np.ndarray:
    """A few broad directions, such as name against word, would otherwise decide every cosine."""
    variances, directions = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    scales = (variances / variances.mean()).clip(LEAST_VARIANCE) ** -WHITENING
    return np.asarray(directions * scales @ directions.T, np.float32)


def _each_block(vectors: np.ndarray, compute: Callable[[slice], np.ndarray]) -> np.ndarray:
    """Overwrites `vectors` with what `compute` gives for their rows, at length 1."""

    def overwrite(start: int) -> None:
        rows = slice(start, start + BLOCK)
        vectors[rows] = unit(compute(rows))

    run_in_threads(overwrite, range(0, len(vectors), BLOCK))
    return vectors
