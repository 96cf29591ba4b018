"""SIGKILL at random moments: 50 across `run`, and 50 across `update`."""

import os
import shutil
import signal
import subprocess
import threading
import time

import numpy as np
import pytest

from tests.faults.faulting import DETERMINISTIC, same_vectors
from tests.helpers import W2V, planted_sentences, w2v, write_sentences
from w2v_core import KeyedVectors

pytestmark = pytest.mark.faults
KILLS = 50
FLAGS = (*DETERMINISTIC, "--epochs", 20)


def finish_despite_kills(args, rng, longest):
    """Runs a command until it ends by itself. Returns how often it was killed before that."""
    for kills in range(100):
        command = [W2V, *map(str, args)]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0)
        try:
            stderr = process.communicate(timeout=rng.uniform(0.1, longest))[1]
        except subprocess.TimeoutExpired:
            (os.killpg if rng.random() < 0.5 else os.kill)(process.pid, signal.SIGKILL)
            process.communicate(timeout=30)  # ends once every child has closed the pipe
            continue
        assert process.returncode == 0, stderr
        return kills
    raise AssertionError("It never finished.")


def seconds_for(*args):
    start = time.monotonic()
    w2v(*args)
    return time.monotonic() - start


def test_killed_runs_finish_with_identical_vectors(corpus, undisturbed, tmp_path):
    longest = seconds_for("run", corpus, "-o", tmp_path / "expected", *FLAGS)
    rng, kills = np.random.default_rng(0), 0
    while kills < KILLS:
        shutil.rmtree(tmp_path / "run", ignore_errors=True)
        kills += finish_despite_kills(("run", corpus, "-o", tmp_path / "run", *FLAGS), rng, longest)
        assert same_vectors(tmp_path / "run", tmp_path / "expected")


def test_a_reader_always_finds_a_whole_release_while_updates_are_killed(tmp_path):
    def update(folder):
        return (
            "update",
            tmp_path / "in",
            "-o",
            tmp_path / folder,
            "--settle",
            0,
            "--keep",
            2,
            *FLAGS,
        )

    write_sentences(tmp_path / "in/0.txt", planted_sentences())
    longest = max(seconds_for(*update(folder)) for folder in ("expected", "run"))
    failures, reads, over = [], [], threading.Event()

    def read():
        while not over.wait(0.02):
            try:
                reads.append(len(KeyedVectors.load(tmp_path / "run")))
            except Exception as error:
                failures.append(error)

    reader = threading.Thread(target=read)
    reader.start()
    rng, kills, day = np.random.default_rng(1), 0, 0
    try:
        while kills < KILLS:
            day += 1
            write_sentences(tmp_path / f"in/{day}.txt", planted_sentences(100, day))
            w2v(*update("expected"))
            kills += finish_despite_kills(update("run"), rng, longest * 0.7)
            assert same_vectors(tmp_path / "run", tmp_path / "expected")
    finally:
        over.set()
        reader.join()
    assert reads and not failures
