"""How often training is expected to update each row.

Whatever adds up stale updates (a context, a large batch, replicas, a GPU's thousands of threads)
overshoots on the busiest rows first, and takes its limit from these figures.
"""

from typing import NamedTuple, Self

import numpy as np

from w2v_core.records.batch import Records
from w2v_core.records.defaults import LONGEST_CHUNK
from w2v_core.records.sampler import Draw
from w2v_core.records.sampling import keep_probabilities, mean_context, noise_probabilities
from w2v_core.train.epochs import EpochSource
from w2v_core.train.huffman import Paths

# A word that occurs several times in one context takes the sum of their steps, and may overshoot.
# These bound that sum.
REPEAT_BUDGET = 0.25  # Skip-gram: the learning rate times the scores of one input row in a step
CBOW_BUDGET = 0.2  # CBOW: the learning rate times the copies of a word in a context
SAMPLED_SHARDS, SAMPLED_WORDS = 8, 20_000  # `Repeats` looks at so many context words in each


class Repeats(NamedTuple):
    """Counts do not show an item that is played or viewed many times in a row. Records do."""

    copies: float  # of a word in its context, itself included
    chance: float  # that two words of a context are the same

    @classmethod
    def of(cls, records: Records) -> Self:
        taken = records.slice(0, int(np.searchsorted(records.offsets[:-1], SAMPLED_WORDS)))
        lengths = np.diff(taken.offsets).astype(np.int64)
        owners = np.repeat(np.arange(len(lengths)), lengths)
        _, copies = np.unique(owners << 32 | taken.context, return_counts=True)
        equal_pairs, pairs = int(copies @ (copies - 1)), int(lengths @ (lengths - 1))
        return cls(1 + equal_pairs / max(len(owners), 1), equal_pairs / max(pairs, 1))


class Traffic(NamedTuple):
    """Expected counts. `inputs`, `outputs` and `records` are for each token of the corpus."""

    inputs: np.ndarray  # predictions that each input row takes part in
    outputs: np.ndarray  # and each output row
    records: float
    rows_scored: float  # output rows in one prediction
    context: float  # words in a record's context, at most
    repeats: Repeats

    @classmethod
    def of(cls, dataset: EpochSource, paths: Paths) -> Self:
        corpus, settings = dataset.corpus, dataset.settings
        present = corpus.counts if corpus.present is None else corpus.present
        centres = present * keep_probabilities(corpus.counts, settings.sample) / present.sum()
        records, context = float(centres.sum()), mean_context(settings)
        visits = []
        if settings.negative:
            noise = noise_probabilities(corpus.counts, settings.ns_exponent)
            visits.append(centres + records * settings.negative * noise)
        if settings.hs:
            through = np.repeat(centres, np.diff(paths.offsets))
            visits.append(np.bincount(paths.nodes - paths.nodes.min(), through))
        outputs = np.concatenate(visits)
        predictions = 1 if settings.model == "cbow" else context
        rows_scored, repeats = float(outputs.sum()) / records, _worst_repeats(dataset)
        return cls(centres * context, outputs * predictions, records, rows_scored, context, repeats)

    @property
    def context_fractions(self) -> np.ndarray:
        """For each word, the expected fraction of a context that is copies of it."""
        return np.asarray(np.maximum(self.inputs / self.inputs.sum(), self.repeats.chance))

    def chunk(self, alpha: float) -> int:
        """How many context words one Skip-gram step may cover, within REPEAT_BUDGET."""
        busiest = alpha * self.context_fractions.max() * self.rows_scored
        return int(np.clip(REPEAT_BUDGET / busiest, 1, LONGEST_CHUNK))

    def cbow_scale(self, alpha: float) -> float:
        """The factor on CBOW's input steps that keeps repeated words within CBOW_BUDGET."""
        return min(max(CBOW_BUDGET / alpha, 1.5) / self.repeats.copies, 1)


def _worst_repeats(dataset: EpochSource) -> Repeats:
    filled = np.flatnonzero(dataset.batch_counts)
    draws = (
        Draw(dataset.sampler, dataset.corpus.load_shard(shard), 0, shard)
        for shard in filled[:: -(-len(filled) // SAMPLED_SHARDS)].tolist()
    )
    return Repeats(*np.max([Repeats.of(draw.records(range(1))) for draw in draws], axis=0).tolist())
