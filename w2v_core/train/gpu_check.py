"""A trial run on a GPU: the engine must move the tables of a small problem as it does on the CPU.

It has a process of its own. A compiler may crash, a kernel may hang, and after an illegal access
CUDA fails every later call, even those that free memory. None of that must reach the trainer.
"""

import json
import os
import signal
import subprocess
import sys
import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from w2v_core.config import Settings
from w2v_core.records.corpus import Corpus
from w2v_core.text.shards import Sentences
from w2v_core.train.arrays import CPU, assign
from w2v_core.train.engines import make_engine
from w2v_core.train.engines.base import Engine
from w2v_core.train.epochs import EpochSource
from w2v_core.train.tables import Tables

TOPICS, TOPIC_WORDS, SENTENCES, LENGTH = 4, 8, 16, 8  # enough records to start four programs
ALPHA = 2e-5  # steps this small add up to the same in any order
TOLERANCE = 0.03
TIMEOUT = 600  # seconds; all ranks of a machine compile at once

MakeEngine = Callable[[Tables, EpochSource, int], Engine]


class Problem(NamedTuple):
    """The GPU, and the settings that the kernels are compiled for."""

    device: str
    engine: str
    model: str
    vector_size: int
    negative: int
    hs: bool

    @classmethod
    def of(cls, settings: Settings, gpu: str) -> Self:
        return cls(gpu, *(getattr(settings, name) for name in cls._fields[1:]))


_passed: set[Problem] = set()


def trial_failure(problem: Problem) -> str:
    """Why the GPU cannot be trusted with `problem`, or nothing if it can."""
    if problem in _passed:
        return ""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__, json.dumps(problem)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=TIMEOUT,
        )  # fmt: skip
    except subprocess.TimeoutExpired:
        return f"it had not ended after {TIMEOUT} seconds"
    except OSError as error:
        return f"it did not start: {error}"
    if not done.returncode:
        _passed.add(problem)
        return ""
    said = done.stderr.strip().rpartition("\n")[2].rstrip(".")
    ended = signal.strsignal(-done.returncode) if done.returncode < 0 else ""
    return ": ".join(filter(None, (ended, said))) or f"it ended with status {done.returncode}"


def disagreement(problem: Problem, make_on_gpu: MakeEngine = make_engine) -> str:
    """What the GPU gets wrong, if anything."""
    dataset = _planted(problem)
    found = _outcome(dataset, problem.device, make_on_gpu)
    for name, expected in _outcome(dataset, CPU, make_engine).items():
        error = float(np.linalg.norm(found[name] - expected) / np.linalg.norm(expected))
        if not error <= TOLERANCE:  # or is NaN
            return f"its {name} differ from the CPU's by {error:.0%}"
    return ""


def _planted(problem: Problem) -> EpochSource:
    """Each sentence takes its words from one topic."""
    rng = np.random.default_rng(0)
    topics = np.arange(SENTENCES)[:, None] % TOPICS
    ids = (rng.integers(TOPIC_WORDS, size=(SENTENCES, LENGTH)) * TOPICS + topics).ravel()
    shard = Sentences.of_lengths(ids.astype(np.int32), np.full(SENTENCES, LENGTH))
    counts = np.bincount(ids, minlength=TOPICS * TOPIC_WORDS).clip(min=1)
    chosen: dict[str, Any] = problem._asdict() | {"device": "auto"}
    settings = Settings.of(chosen | {"window": 2, "sample": 0, "alpha": ALPHA})
    return EpochSource(Corpus(counts, [len(ids)], lambda _: shard), settings)


def _outcome(dataset: EpochSource, device: str, make: MakeEngine) -> dict[str, np.ndarray]:
    """The loss of one pass, and how it moves each table."""
    tables = Tables.blank(dataset.corpus.counts, dataset.settings, device)
    generator, starts = np.random.default_rng(0), {}
    for name, table in tables.weights().items():  # scores of about ±1, so that no term vanishes
        starts[name] = generator.standard_normal(table.shape, np.float32) * tables.size**-0.25
        assign(table, starts[name])
    engine = make(tables, dataset, 1)
    loss = engine.learn(engine.open(0, 0), range(dataset.batch_counts[0]), ALPHA)
    return {
        "losses": np.array([float(loss.total)]),
        "predictions": np.array([float(loss.predictions)]),
        **{f"steps on {name}": t - starts[name] for name, t in tables.to_numpy().items()},
    }


def _main() -> None:
    """A fault is the last line on stderr."""
    problem = Problem(*json.loads(sys.argv[1]))
    try:
        torch.cuda.set_device(problem.device)
        fault = disagreement(problem)
    except Exception as error:  # torch, Triton and their compilers share no narrower class
        while isinstance(error.__cause__, Exception):
            error = error.__cause__
        fault = textwrap.shorten(f"{type(error).__name__}: {error}", 400)
    print(fault, file=sys.stderr, flush=True)
    os._exit(bool(fault))  # freeing tensors after a fault would abort, and bury it


if __name__ == "__main__":
    _main()
