"""Defaults that depend on the corpus. docs/settings.md has the measurements behind them."""

import numpy as np

from w2v_core.config import Settings, flag
from w2v_core.records.sampling import keep_probabilities, kept_share, mean_context

# A corpus of this many tokens is short of text, not of time, so more is learnt from each token.
# Below that, no benchmark scores above its noise, and there is nothing to choose by.
SMALL = range(500_000, 5_000_000)
# A wider window solves more analogies, but fills the neighbours with words that merely co-occur.
_SMALL_CORPUS = {"window": 4, "negative": 15, "ns_exponent": 0.5}

_SAMPLES = (3e-4, 5e-4, 1e-3, 3e-3, 1e-2, 3e-2)
# Subsampling is meant to thin out function words. Where all words are frequent, as in a small
# vocabulary of items, a threshold made for text would throw most of the corpus away.
_LEAST_KEPT = 0.5  # so the threshold is raised until this fraction of the tokens is kept

LONGEST_CHUNK = 16  # context words in one Skip-gram step; with more, the output rows overshoot


def fit_defaults(settings: Settings, counts: np.ndarray) -> Settings:
    """Replaces the defaults that depend on the corpus, and keeps what the user chose.

    The sampling settings do not depend on the model, so Skip-gram and CBOW use the same records.
    """
    tokens = int(counts.sum())
    if tokens in SMALL and not settings.hs:
        settings = settings.with_defaults(**_SMALL_CORPUS)
    samples = _SAMPLES[1:] if tokens < SMALL.stop else _SAMPLES
    sample = next((t for t in samples if kept_share(counts, t) >= _LEAST_KEPT), 0.0)
    settings = settings.with_defaults(sample=sample)
    alpha = float(f"{default_alpha(settings, counts):.2g}")
    settings = settings.with_defaults(alpha=max(alpha, settings.min_alpha))
    return settings.with_defaults(min_alpha=min(settings.min_alpha, settings.alpha))


def describe_fitted(settings: Settings) -> str:
    names = ["window", "negative", *["ns_exponent"] * (settings.negative > 0), "sample", "alpha"]
    return " ".join(f"{flag(name)} {getattr(settings, name):g}" for name in names)


def default_alpha(settings: Settings, counts: np.ndarray) -> float:
    if settings.optimizer == "adam":
        return 0.01
    if settings.hs:
        return 0.035
    tokens = int(counts.sum())
    if settings.model == "skipgram":
        # A step adds up this many scores. A steady rate diverges at about 0.13 with 36 of them
        # and 0.08 with 176, and this stays at 60% of that.
        scores = min(mean_context(settings), LONGEST_CHUNK) * (1 + settings.negative)
        return float(min(0.06 if tokens >= SMALL.stop else 0.075, 0.23 * scores**-0.3))
    # Each copy of a word in a CBOW context takes the whole step, so a dominant word overshoots.
    kept = counts * keep_probabilities(counts, settings.sample)
    copies = 1 + mean_context(settings) * kept.max() / kept.sum()
    return float((0.1 if tokens >= SMALL.start else 0.14) / copies)
