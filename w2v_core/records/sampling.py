"""What the settings make of a corpus's counts. No random numbers are drawn here."""

from typing import Any

import numpy as np

from w2v_core.config import Settings

SAMPLING_SETTINGS = ("window", "fixed_window", "negative", "ns_exponent", "sample", "seed")
SESSION_CONTEXT = 32  # the context length to assume when a window spans the whole sequence


def sampling_settings(settings: Settings) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in SAMPLING_SETTINGS}


def keep_probabilities(counts: np.ndarray, sample: float) -> np.ndarray:
    """word2vec.c's subsampling: sqrt(t/f) + t/f, for threshold t and frequency f."""
    if not sample:
        return np.ones(len(counts))
    ratio = sample * counts.sum() / np.maximum(counts, 1)
    return np.asarray(np.minimum(np.sqrt(ratio) + ratio, 1))


def kept_share(counts: np.ndarray, sample: float) -> float:
    """The fraction of tokens that subsampling keeps."""
    return float((counts * keep_probabilities(counts, sample)).sum() / counts.sum())


def noise_probabilities(counts: np.ndarray, exponent: float) -> np.ndarray:
    weights = np.maximum(counts, 1).astype(np.float64) ** exponent
    return np.asarray(weights / weights.sum())


def batch_counts(shard_tokens: np.ndarray, corpus_tokens: int) -> np.ndarray:
    """How many batches each shard's draw is cut into.

    A batch is what a thread takes at a time, and the step of the learning rate and of merging.
    32,768 tokens hide Python's overhead; a small corpus gets smaller ones, to have enough steps.
    """
    tokens = min(max(corpus_tokens // 512, 512), 32_768)
    return np.asarray(-(-shard_tokens // tokens))


def mean_context(settings: Settings) -> int:
    """Words in a record's context, where no sentence end cuts it short."""
    window = settings.window
    return (2 * window if settings.fixed_window else window + 1) if window else SESSION_CONTEXT
