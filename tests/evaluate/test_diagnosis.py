"""Each finding on a run that is broken on purpose, and none on healthy runs."""

import re

import numpy as np
import pytest
from gensim.test.utils import datapath

from tests.evaluate.commands import QUICK, command, logged, prepared
from tests.helpers import planted_sentences
from w2v_core.errors import DivergedError
from w2v_core.word2vec import LineSentence


def findings(folder, *flags):
    command("train", folder, *QUICK, *flags)
    return dict(logged(folder)[-1].findings)


@pytest.mark.parametrize("flags", [(), ("--model", "cbow"), ("--hs",), ("--window", 0)], ids=str)
def test_a_healthy_run_raises_nothing(planted, flags, caplog):
    caplog.set_level("INFO")
    assert findings(planted, *flags) == {}
    assert "diagnosis: nothing looks wrong" in caplog.text


def test_short_sessions_of_popular_and_rare_items_are_healthy(tmp_path):
    rng, popularity = np.random.default_rng(0), 1 / np.arange(1, 21)
    sessions = [
        [f"t{shelf}w{item}" for item in rng.choice(20, length, p=popularity / popularity.sum())]
        for shelf, length in zip(rng.integers(10, size=6000), rng.integers(2, 7, 6000), strict=True)
    ]
    assert findings(prepared(tmp_path, sessions)) == {}


@pytest.mark.parametrize(
    ("flags", "kind", "remedy"),
    [
        (("--alpha", 1e-4), "flat loss", "Raise --alpha from 0.0001"),
        (("--alpha", 0.004, "--sample", 1e-3), "collapsed vectors", "Raise --alpha from 0.004"),
        (
            ("--model=cbow", "--alpha=0.3", "--min-alpha=0.3", "--sample=1e-3"),
            "rising loss",
            "Lower --alpha",
        ),
        (("--sample", 1e-5), "heavy subsampling", "Change --sample from 1e-05"),
        (("--window", 20), "short sentences", "Lower --window to 7"),
    ],
)
def test_a_bad_setting_is_named(planted, flags, kind, remedy, caplog):
    assert remedy in findings(planted, *flags)[kind]
    assert re.search(rf"diagnosis \({kind}\): .*{remedy}", caplog.text)


def test_words_in_random_order_give_a_flat_loss(tmp_path):
    rng = np.random.default_rng(0)
    noise = [[f"w{word}" for word in row] for row in rng.integers(50, size=(5000, 10))]
    assert "flat loss" in findings(prepared(tmp_path, noise), "--sample", 0)


def test_the_suggested_size_cures_too_little_text(tmp_path):
    folder = prepared(tmp_path, planted_sentences(120))
    message = findings(folder)["little text"]
    size = re.search(r"Lower --vector-size to (\d+)", message)[1]
    assert "little text" not in findings(folder, "--vector-size", size)


def test_the_suggested_export_cures_function_word_neighbours(tmp_path):
    rng, fillers = (
        np.random.default_rng(0),
        ["the", "of", "and", "to", "in", "is", "的", "了", "是"],
    )
    sentences = [
        [rng.choice(fillers) if rng.random() < 0.6 else f"t{topic}w{i % 2}" for i in range(12)]
        for topic in rng.integers(50, size=3000)
    ]
    folder = prepared(tmp_path, sentences)
    message = findings(folder, "--sample", 0, "--vectors", "sum")["function words"]
    assert "--vectors input" in message and "--sample from 0" in message
    assert findings(folder, "--vectors", "input") == {}


def test_a_diverged_run_is_logged(planted):
    with pytest.raises(DivergedError):
        command("train", planted, *QUICK, "--alpha", 50)
    (entry,) = logged(planted)
    assert "--alpha" in dict(entry.findings)["diverged"]
    assert (entry.settings["alpha"], entry.loss) == (50, None)


def test_a_vocabulary_of_two_function_words_is_diagnosed(tmp_path):
    assert "little text" in findings(prepared(tmp_path, [["the", "of"]] * 6), "--sample", 0)


@pytest.mark.slow
def test_the_suggested_export_cures_neighbours_that_are_there_by_chance(tmp_path):
    folder = prepared(tmp_path, LineSentence(datapath("head500.noblanks.cor")))
    flags = ("--vector-size", 50, "--epochs", 10)
    assert "--vectors refined" in findings(folder, *flags)["noisy neighbours"]
    assert "noisy neighbours" not in findings(folder, *flags, "--vectors", "refined")
