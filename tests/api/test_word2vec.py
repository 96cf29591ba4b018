import gzip
import math
import pickle

import gensim
import numpy as np
import pytest
import torch
import torch.distributed as dist
from torch.testing._internal.distributed.fake_pg import FakeStore

from tests.helpers import planted_sentences, topic_purity, write_sentences
from w2v_core import Word2Vec
from w2v_core.word2vec import RULE_DEFAULT, RULE_DISCARD, CallbackAny2Vec

SENTENCES = planted_sentences()


def purity(model):
    return topic_purity(model.wv.index_to_key, model.wv.vectors)


def counts(model):
    return {word: model.wv.get_vecattr(word, "count") for word in model.wv.index_to_key}


@pytest.mark.parametrize("options", [{}, {"sg": 1}, {"sg": 1, "hs": 1, "negative": 0}])
def test_a_one_shot_generator_trains_every_epoch(options):
    model = Word2Vec((words for words in SENTENCES), **options)
    assert model.sg == options.get("sg", 0)
    assert purity(model) > 0.95


def test_sentences_generators_and_files_give_the_same_vectors(tmp_path):
    expected = Word2Vec(SENTENCES, workers=1).wv.vectors
    text = write_sentences(tmp_path / "a.txt", SENTENCES).read_text()
    (tmp_path / "b.gz").write_bytes(gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig")))
    for name in ("a.txt", "b.gz"):
        assert np.array_equal(Word2Vec(corpus_file=tmp_path / name, workers=1).wv.vectors, expected)
    model, once = Word2Vec(workers=1), iter(SENTENCES)
    model.build_vocab(once)
    model.train(once, total_examples=model.corpus_count, epochs=model.epochs)
    assert np.array_equal(model.wv.vectors, expected)


def test_a_file_that_starts_as_ascii_may_go_on_as_utf8(tmp_path):
    model = Word2Vec()
    path = write_sentences(tmp_path / "a.txt", [["one", "two"]] * 200_000 + [["café"] * 5])
    model.build_vocab(corpus_file=path)
    assert "café" in model.wv


def test_the_vocabulary_and_its_update_match_gensim():
    def no_topic_seven(word, _count, _min_count):
        return RULE_DISCARD if word.startswith("t7") else RULE_DEFAULT

    more = [["t0w0", "new", "word"]] * 6 + [["t0w1", "rare"]]
    ours, theirs = Word2Vec(min_count=200), gensim.models.Word2Vec(min_count=200)
    for model in (ours, theirs):
        model.build_vocab(SENTENCES, trim_rule=no_topic_seven)
    assert (ours.corpus_count, ours.corpus_total_words) == (3000, theirs.corpus_total_words)
    assert counts(ours) == counts(theirs)
    before = ours.wv.vectors.copy()
    for model in (ours, theirs):
        model.build_vocab(more[:6], update=True, min_count=5)
    assert counts(ours) == counts(theirs)
    assert np.array_equal(ours.wv.vectors[: len(before)], before)
    assert ours.train(more, total_examples=7, epochs=2)[1] == 40


def test_the_end_of_a_very_long_sentence_trains():
    model = Word2Vec(
        [["x", "y"] * 20_000 + [word for words in SENTENCES for word in words]], window=2
    )
    planted = [word for word in model.wv.index_to_key if word.startswith("t")]
    assert topic_purity(planted, model.wv[planted]) > 0.95


def test_callbacks_see_the_vectors_and_the_true_loss():
    class Recorder(CallbackAny2Vec):
        def on_train_begin(self, model):
            self.losses, self.vectors = [0], []

        def on_epoch_end(self, model):
            self.losses.append(model.get_latest_training_loss())
            self.vectors.append(model.wv["t0w0"].copy())

    recorder = Recorder()
    Word2Vec(SENTENCES, compute_loss=True, callbacks=[recorder], epochs=3)
    assert (np.diff(recorder.losses, 2) < 0).all()
    assert not np.array_equal(*recorder.vectors[:2])
    untrained = Word2Vec(SENTENCES, alpha=1e-12, min_alpha=0, sample=0, epochs=1)
    records = sum(map(len, SENTENCES))
    assert untrained.get_latest_training_loss() == pytest.approx(
        records * 6 * math.log(2), rel=1e-5
    )


def test_a_saved_model_goes_on_exactly_as_the_original(tmp_path):
    items = [[int(word[1]) * 100 + int(word[3:]) for word in words] for words in SENTENCES]
    model = Word2Vec(items, workers=1, vector_size=np.int64(100))
    model.save(tmp_path / "items.model")
    copies = [Word2Vec.load(tmp_path / "items.model"), pickle.loads(pickle.dumps(model))]
    for each in (model, *copies):
        each.train(items, total_examples=len(items), epochs=1)
    assert all(np.array_equal(each.wv.vectors, model.wv.vectors) for each in copies)
    assert copies[0].wv.most_similar(305)[0][0] // 100 == 3


def test_a_gensim_pickle_is_refused_with_the_way_over(tmp_path):
    gensim.models.Word2Vec(SENTENCES[:300], epochs=1).save(str(tmp_path / "old.model"))
    with pytest.raises(ValueError, match="save_word2vec_format"):
        Word2Vec.load(tmp_path / "old.model")


def test_predict_output_word_matches_gensim_on_the_same_tables():
    ours, theirs = Word2Vec(SENTENCES, vectors="input"), gensim.models.Word2Vec()
    theirs.wv.add_vectors(ours.wv.index_to_key, ours.wv.vectors)
    theirs.syn1neg = ours.syn1neg
    context = ["t2w1", "t2w2", "unknown"]
    assert dict(ours.predict_output_word(context)) == pytest.approx(
        dict(theirs.predict_output_word(context)), rel=1e-4
    )
    assert ours.predict_output_word(["unknown"]) is None
    with pytest.warns(UserWarning, match="each character is a key"):
        assert ours.predict_output_word("t2w1") is None


def test_vectors_set_and_locked_by_the_program_stay():
    model = Word2Vec(sg=1)
    model.build_vocab(SENTENCES)
    model.wv.vectors[0] = 0.1
    model.wv.vectors_lockf = (np.arange(len(model.wv)) > 0).astype(np.float32)
    model.train(SENTENCES, total_examples=3000, epochs=5)
    assert (model.wv.vectors[0] == np.float32(0.1)).all()
    assert purity(model) > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cbow_mean": 0}, "not supported"),
        ({"max_vocab_size": 10}, "max_final_vocab"),
        ({"size": 10}, "no argument 'size'"),
        ({"workers": -1}, "at least 0"),
        ({"sentences": [["a"], ["b"]] * 9}, "nothing to train on"),
        ({"sentences": "corpus.txt"}, "corpus_file"),
    ],
)
def test_what_cannot_be_done_is_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Word2Vec(**options)


def test_a_callers_process_group_and_inference_mode_change_nothing():
    expected = Word2Vec(SENTENCES, workers=2, deterministic=True).wv.vectors
    dist.init_process_group("fake", store=FakeStore(), rank=1, world_size=4)
    try:
        with torch.inference_mode():
            model = Word2Vec(SENTENCES, workers=2, deterministic=True)
    finally:
        dist.destroy_process_group()
    assert np.array_equal(model.wv.vectors, expected)


def test_threads_can_go_on_training_with_text_of_rare_words():
    rng = np.random.default_rng(0)
    zipf = rng.zipf(1.2, (4000, 20)) % 2000
    narrow = (400 + 5 * rng.integers(4, size=(3000, 1)) + rng.integers(5, size=(3000, 20))).tolist()
    losses = []
    for workers in (1, 8):
        model = Word2Vec(zipf.tolist(), min_count=1, epochs=2, workers=workers, deterministic=True)
        model.train(narrow)
        losses.append(model.get_latest_training_loss())
    assert losses[1] < 2.5 * losses[0]


def test_a_saved_file_cannot_replace_a_method(tmp_path):
    model = Word2Vec(SENTENCES, epochs=1)
    model.train = "forged"
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="sets train"):
        Word2Vec.load(tmp_path / "model")
