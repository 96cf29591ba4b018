"""The records as a torch dataset, in the order in which the trainer trains on them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np
import torch
import torch.distributed as dist
from torch.utils.data import IterableDataset, get_worker_info

from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.records.batch import Records, no_records
from w2v_core.records.corpus import Corpus, PreparedCorpus
from w2v_core.records.defaults import fit_defaults
from w2v_core.records.stored import StoredRecords
from w2v_core.store.files import Store
from w2v_core.store.run_folder import require_settings, settings_for
from w2v_core.train.epochs import EpochSource
from w2v_core.train.order import OPEN_SHARDS, Cursor, Schedule

Batch = dict[str, torch.Tensor]  # the fields of `Records`


class RecordDataset(EpochSource, IterableDataset[Batch]):
    """Batches of training records, for a `DataLoader` with `batch_size=None`.

    Each record comes once an epoch, on one of the ranks of torch's default process group. Every
    rank gets `len(dataset)` batches, in an order that does not depend on the loader's workers. A
    batch may have no records: see docs/dataset.md. Make a dataset with `from_folder`.

    Args:
        corpus: The word counts and the id shards.
        settings: How records are drawn, with the defaults already fitted to the corpus.
        stored: The emitted records. Without them the same records are drawn live.
        coverage: For each epoch and shard, the fraction of its batches to use. All, if None.
    """

    def __init__(
        self,
        corpus: Corpus,
        settings: Settings,
        stored: StoredRecords | None = None,
        coverage: np.ndarray | None = None,
    ) -> None:
        super().__init__(corpus, settings, stored, coverage)
        self._epoch = _shared(torch.zeros((), dtype=torch.int64, device="cpu"))
        self._parents_place = (0, 1)  # a spawned loader worker is in no process group
        self._resumed: tuple[Cursor, int] | None = None

    @classmethod
    def from_folder(cls, folder: str | os.PathLike[str], **chosen: Any) -> Self:
        """Opens the records of a run folder.

        Args:
            folder: A path or URL that `w2v prepare` or `w2v run` has written to.
            **chosen: Settings, such as `window=10`, in place of those that it was run with.

        Returns:
            A dataset at epoch 0.

        Raises:
            UserError: If the folder has no corpus, or a setting is wrong or needs an earlier stage.
        """
        prepared = PreparedCorpus(Store(folder))
        require_settings(prepared.store)
        settings = fit_defaults(settings_for(prepared.store, chosen), prepared.vocabulary.counts)
        prepared.require_prepared_with(settings)
        return cls(prepared.corpus(), settings, StoredRecords.for_training(prepared, settings))

    @cached_property
    def words(self) -> list[str]:
        """The word of each id, most frequent first."""
        if self.corpus.vocabulary is None:
            raise UserError("This corpus is of ids alone. Use `from_folder` to have its words.")
        return self.corpus.vocabulary.words

    @property
    def epoch(self) -> int:
        """What `set_epoch` last chose."""
        return int(self._epoch)

    def set_epoch(self, epoch: int) -> None:
        """Chooses the records and the order of the next pass, in persistent loader workers too.

        Args:
            epoch: From 0. It may go beyond the epochs in the settings.

        Raises:
            UserError: If `epoch` is negative.
        """
        if epoch < 0:
            raise UserError(f"Epochs count from 0, so there is no epoch {epoch}.")
        self._epoch.fill_(epoch)
        self._resumed = None

    def resume(self, schedule: Schedule, rank: int) -> None:
        """Until the next `set_epoch`, a pass yields what `rank` now has left of `schedule`.

        Args:
            schedule: Where every rank stands, as a checkpoint has it.
            rank: This process's.
        """
        self.set_epoch(schedule.epoch)
        self._resumed = schedule.cursors[rank].copy(), schedule.steps

    def __len__(self) -> int:
        return self._start()[1]

    def __iter__(self) -> Iterator[Batch]:
        start, steps = self._start()
        return self._batches(start.copy(), steps)

    def _start(self) -> tuple[Cursor, int]:
        """Where this rank's pass starts, and how many batches it has."""
        if self._resumed:
            return self._resumed
        rank, ranks = self._place()
        schedule = Schedule(self.order(self.epoch), ranks)
        return schedule.cursors[rank], schedule.steps

    def _batches(self, cursor: Cursor, steps: int) -> Iterator[Batch]:
        # A loader takes a batch from each of its workers in turn. So if worker w of n makes the
        # batches w, w + n, w + 2n and so on, they arrive in the order that one process would give.
        info = get_worker_info()
        worker, workers = (info.id, info.num_workers) if info else (0, 1)
        open_shard = lru_cache(OPEN_SHARDS)(partial(self.open, cursor.order.epoch))
        for step in range(steps):
            taken = cursor.take(1)
            if step % workers != worker:
                continue
            if taken:
                yield as_tensors(open_shard(taken[0].shard).records(taken[0].batches))
            else:  # this rank has one batch fewer than another, which would wait for it for ever
                yield as_tensors(no_records(self.settings.negative))

    def _place(self) -> tuple[int, int]:
        """This process's rank, and the number of ranks."""
        if dist.is_initialized():
            return dist.get_rank(), dist.get_world_size()
        return self._parents_place

    def __getstate__(self) -> dict[str, Any]:
        """Loader workers that are spawned, and not forked, get the dataset by pickle."""
        return vars(self) | {"_parents_place": self._place()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _epoch=_shared(state["_epoch"]))


def as_tensors(records: Records) -> Batch:
    """A batch as the dataset yields it.

    Args:
        records: Its columns, as arrays.
    """
    return {name: torch.tensor(column, device="cpu") for name, column in records._asdict().items()}


def _shared(tensor: torch.Tensor) -> torch.Tensor:
    """Moves it to shared memory, where loader workers see later changes to it."""
    with suppress(RuntimeError):  # a machine that has none cannot run loader workers either
        tensor.share_memory_()
    return tensor
