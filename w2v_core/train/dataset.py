"""The records as a torch dataset, in the order and the shares in which they are trained on."""

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
import torch.distributed as dist
from torch.utils.data import IterableDataset, get_worker_info

from w2v_core.config import Settings
from w2v_core.records.corpus import Corpus, PreparedCorpus
from w2v_core.records.defaults import fit_defaults
from w2v_core.records.sampler import Keys, permutation
from w2v_core.records.source import RecordSource
from w2v_core.records.stored import StoredRecords
from w2v_core.store.files import Store
from w2v_core.store.run_folder import require_settings, settings_for
from w2v_core.train.spans import Span, deal


class RecordDataset(RecordSource, IterableDataset[dict[str, torch.Tensor]]):
    """Yields batches with the fields of `Records`, as tensors, holding one shard at a time.

    Ranks and loader workers get disjoint shares, so each record is seen once an epoch. The
    trainer calls `plan` and `open` itself, since it must also resume in the middle of a share.
    """

    def __init__(
        self,
        corpus: Corpus,
        settings: Settings,
        stored: StoredRecords | None = None,
        shares: np.ndarray | None = None,
    ) -> None:
        """`shares` has a row for each epoch, which it limits to a random part of each shard."""
        super().__init__(corpus, settings, stored)
        self._shares, self.epoch = shares, 0
        in_group = dist.is_initialized()  # whoever made it: a caller's own model reads this too
        self._rank, self._ranks = (dist.get_rank(), dist.get_world_size()) if in_group else (0, 1)

    @classmethod
    def from_folder(cls, folder: str | os.PathLike[str], **chosen: Any) -> Self:
        """The records of a run folder. Keywords override the settings that it was run with."""
        prepared = PreparedCorpus(Store(folder))
        require_settings(prepared.store)
        settings = fit_defaults(settings_for(prepared.store, chosen), prepared.vocabulary.counts)
        return cls(prepared.corpus(), settings, StoredRecords.for_training(prepared, settings))

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __iter__(self) -> Iterator[dict[str, torch.Tensor]]:
        share = deal(self.plan(self.epoch), self._ranks)[self._rank]
        if worker := get_worker_info():
            share = deal(share, worker.num_workers)[worker.id]
        for span in share:
            draw = self.open(self.epoch, span.shard)
            for batch in span.batches:
                columns: Mapping[str, np.ndarray] = draw.records(range(batch, batch + 1))._asdict()
                yield {name: torch.tensor(column) for name, column in columns.items()}

    def plan(self, epoch: int) -> list[Span]:
        """Every batch of an epoch, with the shards in a new order."""
        order = permutation(Keys.of(self.settings.seed, epoch).shuffle, len(self.batch_counts))
        taken = self._batches_taken(epoch)
        return [Span(int(shard), 0, int(taken[shard])) for shard in order if taken[shard]]

    @cached_property
    def epoch_batches(self) -> list[int]:
        return [int(self._batches_taken(epoch).sum()) for epoch in range(self.settings.epochs)]

    @cached_property
    def batch_tokens(self) -> float:
        """Corpus tokens in a batch, on average, before subsampling."""
        return sum(self.corpus.shard_tokens) / max(int(self.batch_counts.sum()), 1)

    @property
    def total_tokens(self) -> float:
        return sum(self.epoch_batches) * self.batch_tokens

    @property
    def epoch_tokens(self) -> float:
        return self.total_tokens / self.settings.epochs

    def _batches_taken(self, epoch: int) -> np.ndarray:
        if self._shares is None:
            return self.batch_counts
        return np.asarray(np.ceil(self.batch_counts * self._shares[epoch]), int)
