"""Rotates one set of vectors into the space of another, and measures what moved.

Training fixes vectors only up to a rotation, so two runs can be compared only after aligning.
"""

import logging

import numpy as np

from w2v_core.errors import UserError
from w2v_core.vectors.geometry import procrustes, unit
from w2v_core.vectors.keyed_vectors import KeyedVectors
from w2v_core.vectors.table import Key

logger = logging.getLogger(__name__)

ANCHORS = 10_000  # frequent words have the steadiest vectors


def rotation(source: KeyedVectors, target: KeyedVectors, anchors: int = ANCHORS) -> np.ndarray:
    """The orthogonal R that brings `source.vectors @ R` nearest to `target` (Procrustes).

    Args:
        source: The vectors to rotate.
        target: The vectors whose space to rotate them into.
        anchors: Fit the rotation on this many shared keys, the most frequent in `target`.
    """
    if source.vector_size != target.vector_size:
        raise UserError(
            f"Vectors of the sizes {source.vector_size} and {target.vector_size} cannot be "
            "aligned. Train both with the same vector size."
        )
    keys = shared_keys(source, target)[:anchors]
    if not keys:
        raise UserError("The two sets of vectors share no key, so they cannot be aligned.")
    if len(keys) < source.vector_size:
        logger.warning("%d shared keys are too few to fix a rotation; it is a guess.", len(keys))
    return procrustes(source[keys], target[keys])


def aligned(source: KeyedVectors, target: KeyedVectors, anchors: int = ANCHORS) -> KeyedVectors:
    """A copy of `source` in the space of `target`. Its own similarities are unchanged.

    Args:
        source: The vectors to rotate.
        target: The vectors whose space to rotate them into.
        anchors: Fit the rotation on this many shared keys, the most frequent in `target`.
    """
    turn = rotation(source, target, anchors)
    rotated = source.derived(source.index_to_key, source.vectors @ turn, source.counts)
    rotated.subwords = source.subwords and source.subwords.transformed(turn)
    rotated.composes = source.composes
    return rotated


def drift(old: KeyedVectors, new: KeyedVectors, anchors: int = ANCHORS) -> dict[Key, float]:
    """Each shared key's cosine distance from itself after aligning, the largest first.

    Args:
        old: The earlier vectors.
        new: The later ones.
        anchors: Fit the rotation on this many shared keys, the most frequent in `old`.
    """
    keys, matrix = shared_keys(new, old), rotation(new, old, anchors)
    distances = 1 - (unit(new[keys] @ matrix) * unit(old[keys])).sum(axis=1)
    return {keys[place]: float(distances[place]) for place in np.argsort(-distances)}


def shared_keys(source: KeyedVectors, target: KeyedVectors) -> list[Key]:
    """The keys that two sets of vectors both have.

    Args:
        source: One set.
        target: The other, whose counts order the result, the most frequent first.
    """
    keys = (target.index_to_key[row] for row in target.rows_by_count())
    return [key for key in keys if key in source.key_to_index]
