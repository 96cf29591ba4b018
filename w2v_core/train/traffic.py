"""How often training is expected to update each row, worked out from the counts alone.

Whatever adds up stale updates (a large batch, replicas, a GPU's thousands of threads) overshoots
on the busiest rows first, and takes its limit from these figures.
"""

from typing import NamedTuple

import numpy as np

from w2v_core.config import Settings
from w2v_core.records.sampling import keep_probabilities, mean_context, noise_probabilities
from w2v_core.train.huffman import Paths


class Traffic(NamedTuple):
    """All for one corpus token."""

    inputs: np.ndarray  # predictions that each input row takes part in
    outputs: np.ndarray  # and each output row
    records: float
    rows_scored: float  # output rows in one prediction
    context: float  # words in a record's context, at most


def row_traffic(counts: np.ndarray, settings: Settings, paths: Paths) -> Traffic:
    centres = counts * keep_probabilities(counts, settings.sample) / counts.sum()
    records, context = float(centres.sum()), mean_context(settings)
    visits = []
    if settings.negative:
        noise = noise_probabilities(counts, settings.ns_exponent)
        visits.append(centres + records * settings.negative * noise)
    if settings.hs:
        through = np.repeat(centres, np.diff(paths.offsets))
        visits.append(np.bincount(paths.nodes - paths.nodes.min(), through))
    outputs = np.concatenate(visits)
    predictions = 1 if settings.model == "cbow" else context
    rows_scored = float(outputs.sum()) / records
    return Traffic(centres * context, outputs * predictions, records, rows_scored, context)
