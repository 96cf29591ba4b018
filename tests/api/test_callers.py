"""`Word2Vec` inside a program that forks, and that uses torch for work of its own."""

import gc
import multiprocessing
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info

from tests.signals import heeded
from w2v_core import Word2Vec

# Enough rows for torch to share out a copy of the tables among its threads.
SENTENCES = np.random.default_rng(0).integers(600, size=(400, 10)).tolist()
ENGINES = ["fused", "autograd"]


def vectors(engine, **options):
    chosen = {"workers": 2, "deterministic": True, "epochs": 1, "min_count": 1} | options
    return Word2Vec(SENTENCES, engine=engine, **chosen).wv.vectors


def use_torch():
    return float(torch.ones(2**20).add(1).sum())


def in_a_fork(function, *arguments):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(function, arguments).get(timeout=60)


def on_a_new_thread(function):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


@contextmanager
def torch_threads(count):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def unusual_settings():
    with ExitStack() as undo:
        for setter, unusual, usual in [
            (torch.set_default_dtype, torch.float64, torch.float32),
            (torch.use_deterministic_algorithms, True, False),
            (torch.set_flush_denormal, True, False),
        ]:
            setter(unusual)
            undo.callback(setter, usual)
        with torch_threads(3), torch.no_grad(), torch.autocast("cpu"), torch.device("meta"):
            yield


def program_state():
    return {
        "threads": (torch.get_num_threads(), on_a_new_thread(torch.get_num_threads)),
        "pools": {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()},
        "running": threading.enumerate(),
        "modes": (torch.is_grad_enabled(), torch.is_autocast_enabled("cpu")),
        "defaults": (torch.get_default_dtype(), torch.get_default_device()),
        "deterministic": torch.are_deterministic_algorithms_enabled(),
        "flushes denormals": np.float32(1e-30) * np.float32(1e-10) == 0,
        "random": (torch.get_rng_state().tolist(), np.random.get_state()[2], random.getstate()),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "environment": dict(os.environ),
        "collector": gc.isenabled(),
    }


@pytest.mark.parametrize("engine", ENGINES)
def test_a_fork_trains_as_its_parent_did(engine):
    with torch_threads(2):
        use_torch()
        expected = vectors(engine)
        assert np.array_equal(in_a_fork(vectors, engine), expected)


@pytest.mark.parametrize("engine", ENGINES)
def test_training_leaves_torch_usable_in_a_fork(engine):
    def train_and_fork():
        vectors(engine)
        return in_a_fork(use_torch)

    with torch_threads(2):  # on a thread that, unlike this one, has never used torch's pool
        assert on_a_new_thread(train_and_fork) == 2**21


@pytest.mark.parametrize("engine", ENGINES)
def test_the_programs_settings_change_nothing_and_are_not_changed(engine):
    expected, seen = vectors(engine), []

    def look(_model):
        seen.append((threading.current_thread(), torch.get_num_threads(), torch.is_grad_enabled()))

    with unusual_settings():
        before = program_state()
        found = vectors(engine, callbacks=[SimpleNamespace(on_epoch_end=look)])
        assert program_state() == before
        with pytest.raises(ZeroDivisionError):
            vectors(engine, epochs=2, callbacks=[SimpleNamespace(on_epoch_end=lambda _: 1 / 0)])
        with pytest.raises(ValueError, match="diverged"):
            vectors(engine, alpha=500, sample=0)
        assert program_state() == before
    assert np.array_equal(found, expected)
    assert seen == [(threading.current_thread(), 3, False)]


def environment_kept_by_a_first_training():
    before = dict(os.environ)
    vectors("autograd")
    return os.environ == before


@pytest.mark.slow
def test_what_torch_loads_for_a_first_training_leaves_the_environment_alone(monkeypatch):
    monkeypatch.delenv("TORCHINDUCTOR_CACHE_DIR", raising=False)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(environment_kept_by_a_first_training)


def test_trainings_that_overlap_leave_the_thread_count_alone():
    first_began, second_began, first_ended = (threading.Event() for _ in range(3))

    def train(began, go_on):
        pause = SimpleNamespace(on_epoch_begin=lambda _: (began.set(), go_on.wait(60)))
        vectors("fused", callbacks=[pause])

    with torch_threads(3), ThreadPoolExecutor(2) as threads:
        first = threads.submit(train, first_began, second_began)
        first.add_done_callback(lambda _: first_ended.set())
        first_began.wait(60)
        threads.submit(train, second_began, first_ended).result()
        assert on_a_new_thread(torch.get_num_threads) == 3


def test_ctrl_c_does_not_wait_for_the_end_of_the_epoch():
    began = []

    def interrupt_the_third(_model):
        began.append(time.process_time())
        if len(began) == 3:
            threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()

    callback = SimpleNamespace(on_epoch_begin=interrupt_the_third)
    with heeded(signal.SIGINT), pytest.raises(KeyboardInterrupt):
        Word2Vec(SENTENCES * 500, workers=1, sample=0, alpha=0.01, negative=5, callbacks=[callback])
    assert time.process_time() - began[2] < 0.7 * (began[2] - began[1])
