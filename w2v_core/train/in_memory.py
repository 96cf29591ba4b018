"""Trains NumPy tables on a corpus in memory, for the Python interface."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch

from w2v_core.config import Settings
from w2v_core.records.corpus import Corpus
from w2v_core.train.dataset import RecordDataset
from w2v_core.train.engines import choose_device
from w2v_core.train.engines.base import Engine
from w2v_core.train.loop import Observer, train
from w2v_core.train.state import State
from w2v_core.train.tables import Tables
from w2v_core.train.threads import thread_count

Weights = Mapping[str, np.ndarray]


@dataclass
class _Hooks(Observer):
    before_epoch: Callable[[], None]
    after_epoch: Callable[[State, Callable[[], Weights]], None]

    def epoch_began(self, state: State) -> None:
        self.before_epoch()

    def epoch_ended(self, state: State, engine: Engine) -> None:
        tensors = engine.tables.weights()
        self.after_epoch(state, lambda: {name: t.numpy(force=True) for name, t in tensors.items()})


@torch.inference_mode(False)  # or the tables could not be changed on other threads
def train_arrays(
    weights: Weights,
    trainable: np.ndarray,
    corpus: Corpus,
    settings: Settings,
    before_epoch: Callable[[], None],
    after_epoch: Callable[[State, Callable[[], Weights]], None],
) -> None:
    """`after_epoch` gets a function that fetches the tables, since on a GPU that is a copy."""
    tables = Tables.blank(corpus.counts, settings, choose_device(settings))
    for name, table in tables.weights().items():
        table.copy_(torch.from_numpy(np.require(weights[name], np.float32, ["C", "W"])))
    if (trainable != 1).any():
        tables = replace(tables, trainable=torch.tensor(trainable, device=tables.device).float())
    threads_before = torch.get_num_threads()
    try:
        dataset = RecordDataset(corpus, settings)
        train(tables, dataset, thread_count(dataset), _Hooks(before_epoch, after_epoch))
    finally:
        torch.set_num_threads(threads_before)
