"""Trains NumPy tables on a corpus in memory, for the Python interface.

Training has a thread of its own, since torch keeps most of its state for each thread. The caller's
modes, such as `no_grad`, then do not affect training, and training does not change them. OpenMP's
pool belongs to a thread too. In a forked child the caller's pool is dead, and using it would hang,
while ours is made for the training and ends with it.
"""

import os
import threading
from collections import ChainMap
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from w2v_core.config import Settings
from w2v_core.records.corpus import Corpus
from w2v_core.train.arrays import assign, beside
from w2v_core.train.devices import chosen_device, may_use_torch
from w2v_core.train.epochs import EpochSource
from w2v_core.train.loop import Observer, epochs
from w2v_core.train.state import State
from w2v_core.train.tables import Tables
from w2v_core.train.threads import thread_count

Weights = Mapping[str, np.ndarray]

# For each training that is under way, the thread count that it will restore, by library.
_thread_counts: list[dict[str, int]] = []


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
    interrupter, has_torch = _Interrupter(), may_use_torch(settings)

    def steps() -> Generator[tuple[State, Tables], None, None]:
        if has_torch:
            import torch

            torch.set_flush_denormal(False)  # the one mode that a new thread inherits
        with chosen_device(settings, len(corpus.counts)) as device:
            tables = _filled(Tables.blank(corpus.counts, settings, device), weights, trainable)
            dataset = EpochSource(corpus, settings)
            for state in epochs(tables, dataset, thread_count(dataset), interrupter):
                yield state, tables

    with _thread_counts_kept(has_torch), _environment_kept(), ThreadPoolExecutor(1) as thread:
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
        assign(table, np.ascontiguousarray(weights[name]))
    if (trainable == 1).all():
        return tables
    return replace(tables, trainable=beside(tables.inputs, trainable.astype(np.float32)))


@contextmanager
def _thread_counts_kept(has_torch: bool) -> Iterator[None]:
    """Restores the thread counts of BLAS and torch, which training changes for other threads too.

    A training that starts during another would find that one's counts, and not the program's, so it
    restores what the first one found.
    """
    blas = ThreadpoolController().select(user_api="blas").lib_controllers
    libraries: dict[str, Any] = {library.filepath: library for library in blas}
    if has_torch:
        libraries["torch"] = import_module("torch")
    now = {name: library.get_num_threads() for name, library in libraries.items()}
    found = dict(ChainMap(*_thread_counts, now))
    _thread_counts.append(found)
    try:
        yield
    finally:
        for name, library in libraries.items():
            library.set_num_threads(found[name])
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
