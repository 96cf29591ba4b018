"""What the training loop asks of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple

from w2v_core.train.arrays import Array
from w2v_core.train.epochs import EpochSource
from w2v_core.train.order import Schedule, Span
from w2v_core.train.replicas.merging import Replicas
from w2v_core.train.tables import Tables
from w2v_core.train.traffic import Traffic


class Loss(NamedTuple):
    """A float64 sum of losses, and how many predictions it covers.

    Skip-gram makes a prediction for each context word, and CBOW for each record. A device may
    return tensors, which the loop reads only when it next reports.
    """

    total: float | Array
    predictions: int | Array


class Engine(ABC):
    """Changes `tables` in place to fit the records of `dataset`."""

    stride = 1  # the most batches of a shard in one turn
    synchronous = False  # whether it keeps ranks equal itself; if not, their tables are merged

    def __init__(self, tables: Tables, dataset: EpochSource) -> None:
        self.tables, self.dataset, self.settings = tables, dataset, dataset.settings
        self.traffic = Traffic.of(dataset, tables.paths)
        scale = self.traffic.cbow_scale(self.settings.alpha) if self.settings.model == "cbow" else 1
        if scale < 1:
            self.tables = replace(tables, trainable=tables.step_scales() * scale)

    def open(self, epoch: int, shard: int) -> Any:
        """Gets a shard's records ready for `learn`."""
        return self.dataset.open(epoch, shard)

    @abstractmethod
    def learn(self, draw: Any, batches: range, alpha: float) -> Loss:
        """Trains on some batches of what `open` returned."""

    @contextmanager
    def running(self, pool: Executor) -> Iterator[Replicas]:
        """Goes around all epochs. Any replicas are copied from the tables as they are now."""
        yield Replicas([self.tables.blocks()])

    @abstractmethod
    def start_epoch(self, schedule: Schedule, rank: int) -> None:
        """Called before an epoch's first round, and before the first round after resuming."""

    @abstractmethod
    def train_round(self, spans: Sequence[Span], alphas: tuple[float, float]) -> list[Loss]:
        """Trains on this rank's next batches, with the learning rate falling between `alphas`."""

    def state(self) -> dict[str, Array]:
        """Views of all that a checkpoint must hold. Resuming copies into them."""
        return self.tables.weights()


def learning_rates(sizes: Sequence[int], alphas: tuple[float, float]) -> list[float]:
    """For steps of so many batches each: the rate at the middle of each, on a straight line."""
    (first, last), total = alphas, sum(sizes)
    return [
        first + (last - first) * (end - size / 2) / total
        for size, end in zip(sizes, accumulate(sizes), strict=True)
    ]
