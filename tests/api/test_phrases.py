"""`Phrases` beside gensim's, on real text."""

import copy

import pytest
from gensim.models import phrases as theirs
from gensim.test.utils import datapath

from w2v_core import ENGLISH_CONNECTOR_WORDS, FrozenPhrases, Phrases, Word2Vec
from w2v_core.errors import UserError
from w2v_core.word2vec import LineSentence

TEXT = [*LineSentence(datapath("lee_background.cor"), limit=120), [], ["the"], ["of", "the"]]


def dice(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
    return 2 * bigram_count / (worda_count + wordb_count)


@pytest.mark.parametrize("connectors", [frozenset(), ENGLISH_CONNECTOR_WORDS], ids=len)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_count": 1, "threshold": 1, "delimiter": " "},
        {"min_count": 3, "scoring": "npmi", "threshold": 0.4},
        {"scoring": dice, "threshold": 0.5},
    ],
)
def test_the_same_phrases_scores_and_sentences_as_gensim(options, connectors):
    ours = Phrases(iter(TEXT[:50]), connector_words=connectors, **options)
    ours.add_vocab(TEXT[50:])
    peer = theirs.Phrases(TEXT, connector_words=connectors, **options)
    assert ours.vocab == peer.vocab
    assert ours.export_phrases() == pytest.approx(peer.export_phrases())
    assert ours.find_phrases(TEXT) == pytest.approx(peer.find_phrases(TEXT))
    assert list(ours[TEXT]) == [ours.freeze()[words] for words in TEXT] == list(peer[TEXT])
    assert dict(ours.analyze_sentence(TEXT[0])) == pytest.approx(
        dict(peer.analyze_sentence(TEXT[0]))
    )


def test_a_second_model_makes_trigrams_and_feeds_word2vec():
    bigrams = Phrases(TEXT, min_count=2)
    trigrams = FrozenPhrases(Phrases(bigrams[TEXT], min_count=2))
    corpus = trigrams[bigrams[TEXT]]
    assert trigrams[bigrams["in", "New", "South", "Wales"]] == ["in", "New_South_Wales"]
    assert len(corpus) == len(TEXT) and corpus[3] == list(corpus)[3]
    assert "New_South_Wales" in Word2Vec(corpus, min_count=2, epochs=1).wv


def test_changes_to_a_model_take_effect():
    model, words = Phrases(TEXT), ["Prime", "Minister", "hot", "dog"]
    frozen = model.freeze()
    assert model[words] == frozen[words] == ["Prime_Minister", "hot", "dog"]
    model.threshold = 1e9
    assert model[words] == words
    del frozen.phrasegrams["Prime_Minister"]
    frozen.phrasegrams["hot_dog"] = float("inf")
    assert frozen[words] == ["Prime", "Minister", "hot_dog"]


def test_both_models_are_saved_and_copied_whole(tmp_path):
    model = Phrases(TEXT[:50], 2, connector_words=ENGLISH_CONNECTOR_WORDS, delimiter="+")
    model.save(tmp_path / "counts")
    model.freeze().save(tmp_path / "frozen")
    assert list(FrozenPhrases.load(tmp_path / "frozen")[TEXT]) == list(model[TEXT])
    loaded, copied = Phrases.load(tmp_path / "counts"), copy.deepcopy(model)
    for each in (model, loaded, copied):
        each.add_vocab(TEXT[50:])
    assert loaded.export_phrases() == copied.export_phrases() == model.export_phrases()
    with pytest.raises(UserError, match=r"Phrases\.load"):
        Word2Vec.load(tmp_path / "counts")


def test_a_cap_drops_the_rarest_pairs():
    capped = Phrases(TEXT, max_vocab_size=10_000)
    assert len(capped.vocab) <= 10_000 < len(Phrases(TEXT).vocab)
    assert "Prime_Minister" in capped.export_phrases()
    assert "Prime_Minister" in Phrases(TEXT, max_vocab_size=1000).export_phrases()


@pytest.mark.parametrize(
    "options",
    [{"min_count": 0}, {"threshold": 0}, {"scoring": "npmi"}, {"scoring": "x"}, {"scoring": abs}],
)
def test_mistakes_are_value_errors_as_in_gensim(options):
    with pytest.raises(ValueError, match="must"):
        Phrases(**options)
