"""Trains NumPy tables on a corpus in memory, for the Python interface.

Torch runs on a thread of its own, since it keeps most of its state for each thread. The caller's
modes, such as `no_grad`, then do not affect training, and training does not change them. OpenMP's
pool belongs to a thread too. In a forked child the caller's pool is dead, and using it would hang,
while ours is made for the training and ends with it.
"""

import os
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from w2v_core.config import Settings
from w2v_core.records.corpus import Corpus
from w2v_core.train.dataset import RecordDataset
from w2v_core.train.devices import chosen_device
from w2v_core.train.loop import Observer, epochs
from w2v_core.train.state import State
from w2v_core.train.tables import Tables
from w2v_core.train.threads import thread_count

Weights = Mapping[str, np.ndarray]

_thread_counts: list[int] = []  # torch's, as each training that is under way found it


def train_arrays(
    weights: Weights,
    trainable: np.ndarray,
    corpus: Corpus,
    settings: Settings,
    before_epoch: Callable[[], None],
    after_epoch: Callable[[State, Callable[[], Weights]], None],
) -> None:
    """The hooks run on the caller's thread.

    `after_epoch` gets a function that fetches the tables, since on a GPU that is a copy.
    """
    interrupter = _Interrupter()

    def steps() -> Generator[tuple[State, Tables], None, None]:
        torch.set_flush_denormal(False)  # the one mode that a new thread inherits
        torch.set_num_threads(1)  # filling the tables is not worth starting a pool
        with chosen_device(settings, len(corpus.counts)) as device:
            tables = _filled(Tables.blank(corpus.counts, settings, device), weights, trainable)
            dataset = RecordDataset(corpus, settings)
            for state in epochs(tables, dataset, thread_count(dataset), interrupter):
                yield state, tables

    with _thread_count_kept(), _environment_kept(), ThreadPoolExecutor(1) as thread:
        training = steps()

        def fetch(tables: Tables) -> Weights:
            return thread.submit(tables.to_numpy).result()

        try:
            while step := thread.submit(next, training, None).result():
                state, tables = step
                if state.epoch:
                    after_epoch(state, partial(fetch, tables))
                if state.epoch < settings.epochs:
                    before_epoch()
        finally:
            interrupter.requested.set()
            thread.submit(training.close)


class _Interrupter(Observer):
    """Ctrl-C reaches the caller's thread alone, which passes it on."""

    def __init__(self) -> None:
        self.requested = threading.Event()

    def progressed(self, state: State) -> None:
        if self.requested.is_set():
            raise KeyboardInterrupt


def _filled(tables: Tables, weights: Weights, trainable: np.ndarray) -> Tables:
    for name, table in tables.weights().items():
        table.copy_(torch.from_numpy(np.require(weights[name], np.float32, ["C", "W"])))
    if (trainable == 1).all():
        return tables
    return replace(tables, trainable=tables.inputs.new_tensor(trainable))


@contextmanager
def _thread_count_kept() -> Iterator[None]:
    """Restores torch's thread count, which training also changes for threads that start later.

    A training that starts during another would find that one's count, and not the program's, so it
    restores what the first one found.
    """
    found = [*_thread_counts, torch.get_num_threads()][0]
    _thread_counts.append(found)
    try:
        yield
    finally:
        torch.set_num_threads(found)
        _thread_counts.remove(found)


@contextmanager
def _environment_kept() -> Iterator[None]:
    """Undoes a side effect: making an optimiser loads torch's compiler, which sets a variable."""
    added = {"TORCHINDUCTOR_CACHE_DIR"} - os.environ.keys()
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
