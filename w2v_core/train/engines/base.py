"""What the training loop asks of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import torch

from w2v_core.train.dataset import RecordDataset
from w2v_core.train.tables import Rows, Tables
from w2v_core.train.traffic import Traffic


class Loss(NamedTuple):
    """A float64 sum of losses, and how many predictions it covers.

    Skip-gram makes a prediction for each context word, and CBOW for each record. A device may
    return tensors, which the loop reads only when it next reports.
    """

    total: float | torch.Tensor
    predictions: int | torch.Tensor


Learner = Callable[[Any, range, float], Loss]  # as `Engine.learn`


class Team(NamedTuple):
    learners: Sequence[Learner]  # one for each thread
    replicas: list[Rows]  # the copies that they train. The first is part of the tables.
    full_copies: int = 1  # of the tables: a copy of the busiest rows alone does not count


class Engine(ABC):
    """Changes `tables` in place to fit the records that it is shown."""

    stride = 1  # the most batches in one call
    synchronous = False  # whether it keeps ranks equal itself; if not, their tables are merged

    def __init__(self, tables: Tables, dataset: RecordDataset) -> None:
        self.tables, self.dataset, self.settings = tables, dataset, dataset.settings
        self.traffic = Traffic.of(dataset, tables.paths)
        share = self.traffic.cbow_scale(self.settings.alpha) if self.settings.model == "cbow" else 1
        if share < 1:
            self.tables = replace(tables, trainable=tables.step_scales() * share)

    def open(self, epoch: int, shard: int) -> Any:
        """Gets a shard's records ready for `learn`. Runs ahead of it, on another thread."""
        return self.dataset.open(epoch, shard)

    @abstractmethod
    def learn(self, draw: Any, batches: range, alpha: float) -> Loss:
        """Trains on some batches of what `open` returned."""

    def team(self) -> Team:
        """Sets up the threads that train, from the tables as they are now."""
        return Team([self.learn], [self.tables.blocks()])

    def idle(self, alpha: float) -> None:  # noqa: B027
        """Takes the place of `learn` in a round for which this rank has no batch left."""

    def state(self) -> dict[str, torch.Tensor]:
        """Views of all that a checkpoint must hold. Resuming copies into them."""
        return self.tables.weights()
