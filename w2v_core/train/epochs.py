"""Which batches each epoch has, and in what order."""

from functools import cached_property

import numpy as np

from w2v_core.config import Settings
from w2v_core.records.corpus import Corpus
from w2v_core.records.source import RecordSource
from w2v_core.records.stored import StoredRecords
from w2v_core.train.order import EpochOrder


class EpochSource(RecordSource):
    """All that the fused engines need of a `RecordDataset`, without torch."""

    def __init__(
        self,
        corpus: Corpus,
        settings: Settings,
        stored: StoredRecords | None = None,
        coverage: np.ndarray | None = None,
    ) -> None:
        super().__init__(corpus, settings, stored)
        self.coverage = coverage

    def order(self, epoch: int) -> EpochOrder:
        """The batches of all ranks.

        Args:
            epoch: From 0.
        """
        return EpochOrder(self.settings.seed, epoch, self._batches_taken(epoch))

    @cached_property
    def epoch_batches(self) -> list[int]:
        """How many batches each epoch has, on all ranks together."""
        return [int(self._batches_taken(epoch).sum()) for epoch in range(self.settings.epochs)]

    @cached_property
    def batch_tokens(self) -> float:
        """Corpus tokens in a batch, on average, before subsampling."""
        return int(np.sum(self.corpus.shard_tokens)) / max(int(self.batch_counts.sum()), 1)

    @property
    def total_tokens(self) -> float:
        """Corpus tokens in all epochs."""
        return sum(self.epoch_batches) * self.batch_tokens

    @property
    def epoch_tokens(self) -> float:
        """Corpus tokens in an epoch, on average."""
        return self.total_tokens / self.settings.epochs

    def _batches_taken(self, epoch: int) -> np.ndarray:
        if self.coverage is None:
            return self.batch_counts
        return np.asarray(np.ceil(self.batch_counts * self.coverage[epoch]), int)
