"""Defaults that depend on the corpus. docs/settings.md has the measurements behind them."""

import numpy as np

from w2v_core.config import Settings
from w2v_core.records.sampling import kept_share

FITTED = ("sample", "alpha")
_SAMPLES = (1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2)
# Subsampling is meant to thin out function words. Where all words are frequent, as in a small
# vocabulary of items, a threshold made for text would throw most of the corpus away.
_LEAST_KEPT = 0.4


def fit_defaults(settings: Settings, counts: np.ndarray) -> Settings:
    sample = next((t for t in _SAMPLES if kept_share(counts, t) >= _LEAST_KEPT), 0.0)
    settings = settings.with_defaults(sample=sample, alpha=_alpha(settings, int(counts.sum())))
    return settings.with_defaults(min_alpha=min(settings.min_alpha, settings.alpha))


def _alpha(settings: Settings, tokens: int) -> float:
    if settings.optimizer == "adam":
        return 0.01
    return 0.075 if settings.model == "cbow" else 0.05
