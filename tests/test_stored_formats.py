"""What a released version stored must open, whole. Never regenerate these fixtures: add others."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from pipelines.stages.table import MANIFESTS
from tests.helpers import call
from w2v_core import FastText, KeyedVectors, Phrases, Word2Vec
from w2v_core.store.files import FORMAT_VERSION, Store
from w2v_core.store.manifest import discard_damaged

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    return shutil.copytree(FIXTURES / f"format-{request.param}", tmp_path / "copy")


def test_a_run_folder_opens_and_trains_on(stored):
    folder, expected = stored / "run", KeyedVectors.load(stored / "run.vec")
    assert discard_damaged(Store(folder), MANIFESTS) == []
    assert np.array_equal(KeyedVectors.load(folder).vectors, expected.vectors)
    assert KeyedVectors.load(folder).get_index("Ｃ＋＋") == expected.get_index("c++")
    for view in ("vocab", "sentences", "records", "dropped"):
        shown = call("inspect", folder, view, "--limit", 20)
        assert shown == (stored / f"{view}.txt").read_text("utf-8")
    call("export", folder, "--to", stored / "again.vec")
    assert np.allclose(KeyedVectors.load(stored / "again.vec").vectors, expected.vectors, atol=1e-6)
    call("train", folder, "--alpha", 0.03, "--records", "stored")
    assert [key.replace(" ", "_") for key in KeyedVectors.load(folder)] == expected.index_to_key


def test_releases_open_and_roll_back(stored):
    assert "上海" in KeyedVectors.load(stored / "updated")
    assert call("rollback", stored / "updated") == "000001\n"
    assert "上海" not in KeyedVectors.load(stored / "updated")


def test_a_saved_model_opens_and_trains_on(stored):
    model = Word2Vec.load(stored / "word2vec.model")
    assert np.array_equal(model.wv.vectors, KeyedVectors.load(stored / "word2vec.vec").vectors)
    assert model.train([["a", "b", "c"]] * 50, epochs=1)[1] == 150


@pytest.mark.parametrize("stored", range(2, FORMAT_VERSION + 1), indirect=True)
def test_phrases_and_subwords_open(stored):
    assert call("inspect", stored / "run", "phrases") == (stored / "phrases.txt").read_text("utf-8")
    assert call("similar", stored / "run", "aple") == (stored / "composed.txt").read_text("utf-8")
    assert KeyedVectors.load(stored / "updated").tokenize("New York") == ["new york"]
    composed = FastText.load(stored / "fasttext.model").wv["abcde"]
    assert np.allclose(composed, KeyedVectors.load(stored / "fasttext.vec")["abcde"], atol=1e-5)
    for name in ("phrases.model", "frozen.model"):
        assert Phrases.load(stored / name)["a", "b", "c"] == ["a_b", "c"]
