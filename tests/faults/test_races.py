"""Commands that meet in one folder, and input that changes under a command."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults.faulting import DETERMINISTIC, attempt, same_vectors
from tests.helpers import w2v

pytestmark = pytest.mark.faults


def test_of_commands_started_together_one_works_and_none_disturbs_it(corpus, undisturbed, tmp_path):
    command = ("run", corpus, "-o", tmp_path / "run", *DETERMINISTIC)
    with ThreadPoolExecutor(3) as pool:
        messages = list(pool.map(lambda _: attempt(*command), range(3)))
    refusals = list(filter(None, messages))
    assert 0 < len(refusals) < 3
    assert all("Another w2v command" in message for message in refusals)
    assert same_vectors(tmp_path / "run", undisturbed)


def test_input_that_grows_during_a_run_is_refused_and_leaves_no_trace(
    corpus, undisturbed, tmp_path
):
    growing, over = shutil.copy(corpus, tmp_path / "corpus.txt"), threading.Event()
    command = ("run", growing, "-o", tmp_path / "run", *DETERMINISTIC)

    def grow():
        while not over.wait(0.01):
            with growing.open("a") as file:
                file.write("late words\n")

    with ThreadPoolExecutor(1) as pool:
        pool.submit(grow)
        try:
            assert "corpus.txt changed" in attempt(*command)
        finally:
            over.set()
    shutil.copy(corpus, growing)
    w2v(*command)
    assert same_vectors(tmp_path / "run", undisturbed)
