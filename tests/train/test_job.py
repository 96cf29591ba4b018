"""`w2v train` in one process: divergence, warm starts, checkpoints and determinism."""

import logging
import os
import re
import shutil
import signal

import numpy as np
import pytest

from tests.helpers import call, flip_a_byte, purity_of, w2v
from tests.train.running import LONG, stop_at_checkpoint
from w2v_core import KeyedVectors
from w2v_core.errors import UserError


def test_divergence_stops_with_advice_and_exports_nothing(planted_folder):
    with pytest.raises(UserError, match="Lower --alpha"):
        call("train", planted_folder, "--alpha", 50)
    assert not (planted_folder / "model").exists()
    call("train", planted_folder)  # the mistake is not remembered
    assert purity_of(planted_folder) > 0.95


def test_a_second_run_compiles_nothing(planted_folder):
    call("train", planted_folder, "--epochs", 1)
    told = w2v("train", planted_folder, "--epochs", 2, env=os.environ | {"NUMBA_DEBUG_CACHE": "1"})
    assert re.search(r"data loaded from .*kernel\.kernel", told.stdout)
    assert "saved" not in told.stdout


def test_settings_that_need_an_earlier_stage_are_refused(planted_folder, tmp_path):
    (tmp_path / "c.toml").write_text("min_count = 2")
    with pytest.raises(UserError, match="prepared with --min-count 5"):
        call("train", planted_folder, "--config", tmp_path / "c.toml")
    with pytest.raises(UserError, match="w2v emit"):
        call("train", planted_folder, "--records", "stored")
    with pytest.raises(UserError, match="not available on CUDA"):
        call("train", planted_folder, "--records", "live", "--device", "cuda", "--deterministic")


def test_watched_words_are_shown_after_each_epoch(planted_folder, caplog):
    with caplog.at_level(logging.INFO, "w2v_core"):
        call("train", planted_folder, "--watch-words", "t1w1,t2w2")
    shown = [message for message in caplog.messages if message.startswith("  t1w1: ")]
    assert len(shown) == 5
    assert shown[-1].startswith("  t1w1: t1w")


@pytest.mark.parametrize("engine", ["fused", "autograd"])
def test_init_from_adds_new_words_and_can_freeze_the_known(planted_folder, tmp_path, engine):
    call("train", planted_folder, "--vectors", "input")
    trained = KeyedVectors.load(planted_folder)
    known = [word for word in trained.index_to_key if not word.endswith("w0")]
    start = KeyedVectors.from_arrays([*known, "absent"], trained[[*known, "t0w0"]])
    start.save_word2vec_format(tmp_path / "start.bin", binary=True)
    flags = ("--init-from", tmp_path / "start.bin", "--engine", engine, "--epochs", 2)
    call("train", planted_folder, *flags, "--freeze")
    grown = KeyedVectors.load(planted_folder)
    assert np.array_equal(grown[start.index_to_key], start.vectors)
    assert [grown.most_similar(f"t{t}w0")[0][0][:2] for t in range(1, 8)] == [
        f"t{t}" for t in range(1, 8)
    ]
    call("train", planted_folder, "--no-freeze", "--epochs", 1)
    assert not np.array_equal(KeyedVectors.load(planted_folder)[known], start[known])


@pytest.mark.parametrize(
    "flags",
    [LONG, ("--engine", "autograd", "--optimizer", "adam", "--epochs", 6, "--sample", 1e-3)],
    ids=["fused", "adam"],
)
def test_deterministic_training_survives_kills_bit_for_bit(planted_folder, tmp_path, flags, caplog):
    flags = (*flags, "--deterministic", "--workers", 2)
    undisturbed = shutil.copytree(planted_folder, tmp_path / "undisturbed")
    call("train", undisturbed, *flags)
    assert purity_of(undisturbed) > 0.95

    stop_at_checkpoint(planted_folder, flags, signal.SIGKILL, number=1)
    assert "checkpoint written" in stop_at_checkpoint(
        planted_folder, flags, signal.SIGTERM, number=4
    )
    flip_a_byte(
        max(planted_folder.glob("checkpoints/*.inputs.npy"), key=lambda p: p.stat().st_mtime)
    )
    with caplog.at_level(logging.INFO, "w2v_core"):
        call("train", planted_folder, *flags)
    assert "Going back" in caplog.text
    assert "resuming" in caplog.text
    assert np.array_equal(*(KeyedVectors.load(f).vectors for f in (planted_folder, undisturbed)))
    assert not list(planted_folder.glob("checkpoints/*"))


@pytest.mark.parametrize(("flags", "threads"), [((), 1), (("--workers", 3), 3)])
def test_a_small_corpus_gets_one_thread_unless_more_are_asked_for(
    planted_folder, caplog, flags, threads
):
    with caplog.at_level(logging.INFO, "w2v_core"):
        call("train", planted_folder, "--epochs", 1, *flags)
    assert f"1 x {threads} threads" in caplog.text
