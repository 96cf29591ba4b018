import numpy as np
import pytest
from gensim.test.utils import common_texts

from tests.helpers import planted_sentences, topic_purity
from w2v_core import FastText, KeyedVectors, Word2Vec
from w2v_core.errors import UserError
from w2v_core.vectors.alignment import aligned


@pytest.fixture
def model():
    model = FastText(vector_size=16, window=3, min_count=1)
    model.build_vocab(corpus_iterable=common_texts)
    model.train(corpus_iterable=common_texts, total_examples=len(common_texts), epochs=10)
    return model


def test_any_word_has_a_vector_as_in_gensim(model):
    wv = model.wv
    assert "computation" in wv and "computation" not in wv.key_to_index
    assert not wv.has_index_for("computation")
    assert wv.most_similar("computation")[0][0] == "computer"
    assert wv.most_similar(["computation", "graphs"], ["treez"], topn=1)[0][0] != "trees"
    assert wv.similarity("graphs", "graph") > 0.9
    assert wv.doesnt_match(["graph", "graphs", "graphing", "humans"]) == "humans"
    assert np.array_equal(wv[["human", "humane"]][1], wv["humane"])
    assert np.array_equal(
        wv.vectors_for_all(["humane"], copy_vecattrs=True)["humane"], wv["humane"]
    )
    assert wv.get_sentence_vector(["humane"]) == pytest.approx(wv.get_vector("humane", norm=True))
    assert wv.most_similar_to_given("graphz", ["humanz", "graph"]) == "graph"
    assert aligned(wv, wv)["humane"] == pytest.approx(wv["humane"], abs=0.01)
    assert not wv["???"].any()


def test_it_is_saved_whole_and_trains_on(model, tmp_path):
    model.save(tmp_path / "model")
    model.wv.save(tmp_path / "vectors")
    loaded = FastText.load(tmp_path / "model")
    for wv in (loaded.wv, KeyedVectors.load(tmp_path / "vectors")):
        assert np.array_equal(wv["computation"], model.wv["computation"])
    more = [["computation", "artificial", "graph"]] * 3
    loaded.build_vocab(more, update=True)
    loaded.train(more, total_examples=3, epochs=1, start_alpha=1e-4)
    assert loaded.wv.has_index_for("computation")
    assert np.array_equal(loaded.vectors_vocab[:2], model.vectors_vocab[:2])


@pytest.mark.parametrize("off", [{"max_n": 0}, {"bucket": 0}])
def test_without_ngrams_it_learns_from_context_alone(off):
    wv = FastText(planted_sentences(), sg=1, **off).wv
    assert topic_purity(wv.index_to_key, wv.vectors) > 0.95
    with pytest.raises(KeyError):
        wv["t0w99"]


def test_the_lengths_of_ngrams_are_as_asked():
    wv = FastText(common_texts, min_count=1, min_n=2, max_n=2).wv
    assert wv.get_or_compose("grum").pieces == ("g", "gr", "um", "m")


def test_what_it_cannot_do_is_refused(model, tmp_path):
    Word2Vec(common_texts, min_count=1).save(tmp_path / "plain")
    with pytest.raises(UserError, match="no FastText"):
        FastText.load(tmp_path / "plain")
    with pytest.raises(UserError, match="word_ngrams"):
        FastText(word_ngrams=2)
    model.wv.vectors_lockf = np.zeros(1)
    with pytest.raises(UserError, match="locked"):
        model.train(common_texts)
