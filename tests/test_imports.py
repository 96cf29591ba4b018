"""Heavy libraries load only where they are needed. pyproject.toml has the rules for imports."""

import subprocess
import sys

import pytest

from tests.helpers import W2V
from w2v_core.train.devices import has_gpu_driver


def loaded_by(*args):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", W2V, *map(str, args)],
        capture_output=True, text=True, check=True,
    )  # fmt: skip
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_each_command_loads_only_what_it_needs(planted_folder):
    assert not {"numpy", "torch", "apache_beam"} & loaded_by("--help")
    training = "train", planted_folder, "--epochs", 1, "--device", "cpu", "--vectors", "input"
    assert "numba" in loaded_by(*training)  # and compiles, if nothing has yet
    assert not {"torch", "apache_beam", "scipy.linalg"} & loaded_by(*training, "--seed", 2)
    assert not {"numba", "torch", "apache_beam"} & loaded_by("similar", planted_folder, "t0w0")


@pytest.mark.skipif(has_gpu_driver(), reason="only torch can tell whether the GPU is usable")
def test_word2vec_trains_without_torch():
    program = (
        "import sys; from w2v_core import Word2Vec; "
        "Word2Vec([[1, 2, 3]] * 50, vector_size=20, negative=5); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
