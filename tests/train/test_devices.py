"""A GPU that cannot train costs a message, not the run. A sound GPU is tested where there is one.

The GPUs here exist only in torch's answers, so a trial run on one really fails.
"""

import logging
import os
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.helpers import call, planted_sentences, purity_of, w2v
from tests.train.engine_helpers import HAS_GPU, needs_gpu
from w2v_core import Word2Vec
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.train import devices, gpu_check
from w2v_core.train.engines import make_engine
from w2v_core.train.gpu_check import Problem, disagreement

needs_no_gpu = pytest.mark.skipif(HAS_GPU, reason="needs a machine without a GPU")
GIB = 2**30


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)


@pytest.fixture
def on_start(tmp_path, monkeypatch):
    """Has each new Python process run some code first."""
    monkeypatch.syspath_prepend(tmp_path)
    return (tmp_path / "sitecustomize.py").write_text


@pytest.fixture
def working_gpu(gpu, on_start, monkeypatch):
    """Of its 8 GiB, 1 is free, 2 hold tensors, and torch keeps 5 for more."""
    on_start("import os; os._exit(0)")
    monkeypatch.setattr(gpu_check, "_passed", set())
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (GIB, 8 * GIB))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda _: 7 * GIB)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda _: 2 * GIB)


def device_for(gibibytes, **chosen):
    with devices.chosen_device(Settings.of({"vector_size": 128, **chosen}), gibibytes << 20) as got:
        return got.partition(":")[0]


@needs_no_gpu
def test_auto_says_why_and_trains_on_the_cpu(gpu, planted_folder, caplog):
    call("train", planted_folder)
    assert "on the CPU, because cuda:0 failed a trial run: " in caplog.text
    assert "Error: " in caplog.text
    assert purity_of(planted_folder) > 0.95


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import os; os.write(2, b'LLVM ERROR: no\\n'); os.kill(os.getpid(), 9)", "LLVM ERROR: no"),
        ("import time; time.sleep(60)", "had not ended"),
    ],
    ids=["crash", "hang"],
)
def test_a_trial_run_that_dies_or_hangs_harms_no_caller(
    gpu, on_start, monkeypatch, caplog, code, reason
):
    on_start(code)
    monkeypatch.setattr(gpu_check, "TIMEOUT", 0.5 if "sleep" in code else 60)
    sentences = planted_sentences(300)
    auto, cpu = (Word2Vec(sentences, device=device).wv.vectors for device in ("auto", "cpu"))
    assert np.array_equal(auto, cpu)
    assert reason in caplog.text
    with pytest.raises(UserError, match=f'device="cuda" was given, but .*{reason}.*device="cpu"'):
        Word2Vec(sentences, device="cuda")


@needs_no_gpu
def test_having_no_gpu_is_not_worth_a_warning(caplog):
    with caplog.at_level(logging.WARNING):
        assert device_for(1) == "cpu"
    assert not caplog.text


def test_memory_that_torch_keeps_is_free(working_gpu, caplog):
    assert device_for(5) == "cuda"
    assert device_for(7) == "cpu"
    assert "need 7.0 GiB" in caplog.text
    assert device_for(3, engine="autograd", optimizer="adam") == "cpu"


def test_triton_gets_a_private_cache_where_its_own_is_read_only(working_gpu, tmp_path, monkeypatch):
    knobs = pytest.importorskip("triton.knobs")
    (tmp_path / "file").touch()
    monkeypatch.setenv("TRITON_CACHE_DIR", read_only := str(tmp_path / "file/cache"))
    with devices.chosen_device(Settings.of({}), 100):
        private = Path(knobs.cache.dir)
        assert private.stat().st_mode & 0o777 == 0o700
        assert os.environ["TRITON_CACHE_DIR"] == str(private)
    assert not private.exists()
    assert knobs.cache.dir == os.environ["TRITON_CACHE_DIR"] == read_only


@pytest.mark.parametrize(
    ("spoil", "found"),
    [
        (lambda old, new: new, ""),
        (lambda old, new: old, "steps on outputs differ from the CPU's by 100%"),
        (lambda old, new: np.vstack([old[:3], new[3:]]), "steps on outputs"),
        (lambda old, new: new * np.nan, "nan"),
    ],
    ids=["sound", "no step", "lost steps", "NaN"],
)
def test_the_trial_run_notices_wrong_arithmetic(spoil, found):
    def make(tables, dataset, threads):
        engine, before = make_engine(tables, dataset, threads), tables.outputs.copy()
        learn = engine.learn

        def learn_badly(*arguments):
            loss = learn(*arguments)
            tables.outputs[:] = spoil(before, tables.outputs)
            return loss

        engine.learn = learn_badly
        return engine

    said = disagreement(Problem("cpu", "fused", "cbow", 20, 5, False), make)
    assert (found in said) if found else (said == "")


ONE_GOOD_GPU = """
import os, sys
if "w2v_core.train.gpu_check" in sys.orig_argv:
    os._exit(int(os.environ["RANK"]))
if "RANK" in os.environ:
    import torch
    torch.cuda.is_available, torch.cuda.device_count = lambda: True, lambda: 2
    torch.cuda.mem_get_info = lambda _: (2**40, 2**40)
"""


@pytest.mark.slow
@needs_no_gpu
def test_one_bad_gpu_sends_every_rank_to_the_cpu(planted_folder, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(ONE_GOOD_GPU)
    paths = filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    said = w2v("train", planted_folder, "--nproc", 2, env=environment).stderr
    assert "on the CPU, because on rank 1, cuda:1 failed a trial run" in said
    assert purity_of(planted_folder) > 0.95


@needs_gpu
@pytest.mark.parametrize("engine", ["fused", "autograd"])
@pytest.mark.parametrize("model", ["skipgram", "cbow"])
def test_a_real_gpu_passes(engine, model):
    assert device_for(1, device="cuda", engine=engine, model=model) == "cuda"
