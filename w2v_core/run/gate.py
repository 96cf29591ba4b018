"""Compares a candidate release with the current one, and says what should hold it back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from w2v_core.config import Settings
from w2v_core.evaluate.benchmarks import Benchmark, evaluate
from w2v_core.vectors.alignment import shared_keys
from w2v_core.vectors.geometry import unit
from w2v_core.vectors.keyed_vectors import KeyedVectors

STEADY_WORDS = 3000  # drift is measured on this many frequent words
DRIFTERS_LISTED = 50


def review(
    new: KeyedVectors,
    scores: dict[str, float | None],
    old: KeyedVectors | None,
    benchmarks: Sequence[Benchmark],
    settings: Settings,
) -> dict[str, Any]:
    """The notes of `new`, which has `scores`. It may be published if `objections` is empty."""
    notes: dict[str, Any] = {"words": len(new), "scores": scores, "objections": []}
    if old is None:
        return notes
    notes |= _changes(new, old) | {"previous_scores": evaluate(old, benchmarks)["headline"]}
    if notes["drift"] > settings.max_drift:
        notes["objections"].append(
            f"frequent words drifted by {notes['drift']:.3f}, "
            f"over --max-drift {settings.max_drift:g}"
        )
    for name, before in notes["previous_scores"].items():
        if before is not None and before - (scores[name] or 0) > settings.max_score_drop:
            notes["objections"].append(
                f"{name} fell from {before:.3f} to {scores[name] or 0:.3f}, "
                f"by more than --max-score-drop {settings.max_score_drop:g}"
            )
    return notes


def _changes(new: KeyedVectors, old: KeyedVectors) -> dict[str, Any]:
    """Drift is the cosine distance between a word's two vectors, just as they are stored."""
    shared = shared_keys(new, old) if new.vector_size == old.vector_size else []
    distances = 1 - (unit(new[shared]) * unit(old[shared])).sum(axis=1) if shared else np.ones(0)
    frequent = min(STEADY_WORDS, len(old))
    lost = frequent - sum(old.key_to_index[key] < frequent for key in shared[:frequent])
    # A frequent word that has vanished is as unusable as one that points elsewhere.
    drift = (distances[: frequent - lost].sum() + lost) / frequent
    return {
        "drift": float(drift),
        "most_drifted": {
            shared[i]: float(distances[i]) for i in np.argsort(-distances)[:DRIFTERS_LISTED]
        },
        "new_words": [key for key in new.index_to_key if key not in old.key_to_index],
        "lost_words": [key for key in old.index_to_key if key not in new.key_to_index],
    }
