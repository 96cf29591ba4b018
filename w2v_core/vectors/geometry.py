"""Lengths, directions and rotations of vectors."""

import numpy as np


def lengths(vectors: np.ndarray) -> np.ndarray:
    """Euclidean lengths along the last axis, with no temporary the size of `vectors`."""
    precision = np.promote_types(vectors.dtype, np.float32)
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors, dtype=precision))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scales to length 1. A zero vector stays zero, so its cosine with anything is 0."""
    length = lengths(vectors)[..., None]
    return vectors / np.where(length > 0, length, 1)


def procrustes(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The orthogonal R that brings the directions of `source @ R` nearest to those of `target`."""
    left, _, right = np.linalg.svd(unit(source).T.astype(np.float64) @ unit(target))
    return np.asarray(left @ right, source.dtype)
