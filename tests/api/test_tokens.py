"""Tokens that are not strings, and sentences that are not lists."""

from collections import namedtuple
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import torch

from w2v_core import Word2Vec

EQUAL = np.random.default_rng(0).integers(40, size=(200, 6))
RAGGED = [row[: 1 + number % 6] for number, row in enumerate(EQUAL)]
Tagged = namedtuple("Tagged", "word tag")
TOKENS = {
    "tuples": lambda n: (f"词{n}", "n"),
    "nested tuples": lambda n: (np.int64(n), (), (b"\xff", None, 0.5)),
    "named tuples": lambda n: Tagged(str(n), "v"),
    "bytes": lambda n: bytes([200 + n]),
    "floats": lambda n: np.float32(n / 10),
    "large integers": lambda n: 2**70 + n,
    "mixed": lambda n: [n // 5, str(n // 5), b"%d" % (n // 5), (n // 5,), None][n % 5],
}


def trained(sentences):
    return Word2Vec(sentences, workers=1, epochs=1, sample=0)


def assert_same(model, other):
    assert repr(model.wv.index_to_key) == repr(other.wv.index_to_key)  # their types too
    assert np.array_equal(model.wv.vectors, other.wv.vectors)


@pytest.mark.parametrize("kind", TOKENS)
def test_tokens_come_back_from_a_saved_model(kind, tmp_path):
    sentences = [list(map(TOKENS[kind], row)) for row in EQUAL.tolist()]
    model = trained(sentences)
    model.save(tmp_path / "model")
    loaded = Word2Vec.load(tmp_path / "model")

    assert set(loaded.wv) == {token for tokens in sentences for token in tokens}
    for token in sentences[0]:
        assert np.array_equal(loaded.wv[token], model.wv.vectors[model.wv.key_to_index[token]])
    for each in (model, loaded):
        each.train(sentences)
    assert_same(loaded, model)


def test_a_model_of_tuples_from_the_first_release_opens():
    model = Word2Vec.load(Path(__file__).parents[1] / "fixtures/format-1/tuples.model")
    assert model.wv.index_to_key == [("北京", "ns"), (1, ("a", 2.5)), "x", 7]
    assert np.array_equal(model.wv["北京", "ns"], model.wv.vectors[0])
    assert np.array_equal(model.wv["x", 7], model.wv.vectors[2:])


@pytest.mark.parametrize(
    ("sentence", "message"),
    [
        (["a", frozenset("b")], "frozenset, which a model cannot save"),
        (["a", ("b", date(2020, 1, 1))], "date, which a model cannot save"),
        (np.array([1, 2], "datetime64[ns]"), "datetime64, which a model cannot save"),
        (np.array([1, np.nan]), "NaN"),
        (["a", ["b"]], "one flat list"),
        (np.zeros((2, 2)), "one flat list"),
        (None, "Sentence 2 is None"),
        (np.int64(3), "Sentence 2 is"),
    ],
)
def test_what_could_not_be_saved_is_refused_before_training(sentence, message):
    with pytest.raises(ValueError, match=message):
        Word2Vec().build_vocab([["a", "b"], sentence])


def test_counts_of_what_could_not_be_saved_are_refused():
    with pytest.raises(ValueError, match="cannot save"):
        Word2Vec().build_vocab_from_freq({"a": 9, frozenset("b"): 9})


@pytest.mark.parametrize("rows", [list(EQUAL), RAGGED], ids=["equal", "ragged"])
@pytest.mark.parametrize("container", [np.array, tuple, iter, torch.tensor, pa.array])
def test_any_container_of_tokens_trains_as_a_list_does(rows, container):
    assert_same(trained(map(container, rows)), trained([row.tolist() for row in rows]))


@pytest.mark.parametrize(
    "array", [EQUAL, EQUAL.astype(str), EQUAL.astype(object), np.array(RAGGED, object)]
)
def test_one_array_of_sentences_trains_as_lists_do(array):
    assert_same(trained(array), trained([row.tolist() for row in array]))
