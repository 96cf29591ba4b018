"""Where a draw comes from: the stored records if there are any, or else the sampler."""

from functools import cached_property

import numpy as np

from w2v_core.config import Settings
from w2v_core.errors import DamagedError
from w2v_core.records.corpus import Corpus
from w2v_core.records.sampler import Draw, Sampler
from w2v_core.records.sampling import batch_counts
from w2v_core.records.stored import StoredDraw, StoredRecords


class RecordSource:
    def __init__(self, corpus: Corpus, settings: Settings, stored: StoredRecords | None) -> None:
        self.corpus, self.settings, self.stored = corpus, settings, stored
        self.batch_counts = batch_counts(np.asarray(corpus.shard_tokens), int(corpus.counts.sum()))

    @cached_property
    def sampler(self) -> Sampler:
        """Draws the records that are not stored."""
        return Sampler(self.corpus.counts, self.settings)

    def open(self, epoch: int, shard: int) -> Draw | StoredDraw:
        """One shard's records for one epoch.

        Args:
            epoch: From 0.
            shard: Its place in the corpus.
        """
        stored = self.stored.open(epoch, shard) if self.stored else None
        draw = stored or Draw(self.sampler, self.corpus.load_shard(shard), epoch, shard)
        if draw.batch_count != self.batch_counts[shard]:
            raise DamagedError(f"Shard {shard} is not of the size that its manifest gives.")
        return draw
