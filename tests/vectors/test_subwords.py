"""Subwords, composed vectors and the refined table."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import special_ortho_group

from tests.helpers import call, flip_a_byte
from w2v_core import KeyedVectors
from w2v_core.config import Settings
from w2v_core.errors import DamagedError, UserError
from w2v_core.records.vocabulary import Vocabulary
from w2v_core.run.trained import Trained
from w2v_core.vectors import subwords
from w2v_core.vectors.geometry import unit
from w2v_core.vectors.spelling import Spellings
from w2v_core.vectors.subwords import Subwords

SIZE, TOPICS = 24, 60
TEXT = Settings.of({})


@pytest.fixture(scope="module")
def trained():
    """Words of a stem share a meaning. A rare word's two vectors are mostly noise."""
    rng = np.random.default_rng(0)
    stems = ["".join(rng.choice(list("abcdefghijklmnopqrst"), 6)) for _ in range(TOPICS)]
    endings = [a + b + c for a in "uvw" for b in "xyz" for c in "uvw"][:20]
    words = [stem + ending for ending in endings for stem in stems] + ["government", "人工智能"]
    counts = (2_000_000 / np.arange(1, len(words) + 1) ** 1.8).astype(np.int64)
    meanings = unit(rng.standard_normal((TOPICS + 2, SIZE)))
    meanings = meanings[[*np.arange(len(words) - 2) % TOPICS, -2, -1]]
    noise = rng.standard_normal((2, len(words), SIZE)) * (0.1 + 1 / counts[:, None] ** 0.5)
    inputs, outputs = (meanings + noise).astype(np.float32)
    turn = special_ortho_group.rvs(SIZE, random_state=0).astype(np.float32)
    vocabulary = Vocabulary(pa.table({"token": words, "count": counts}))
    settings = {"negative": 5, "model": "skipgram"}
    return Trained("", vocabulary, inputs, outputs @ turn, None, settings, {}, [])


@pytest.fixture(scope="module")
def files(trained, tmp_path_factory):
    folder, words = tmp_path_factory.mktemp("subwords"), trained.vocabulary.words[:-2]
    trained.keyed_vectors(TEXT).save(folder / "model")
    groups = (" ".join(words[topic::TOPICS]) for topic in range(TOPICS))
    (folder / "groups.txt").write_text("\n".join(groups))
    return folder


def precision(vectors, files, tmp_path):
    vectors.save(tmp_path / "scored")
    printed = call("eval", tmp_path / "scored", "--synonyms", files / "groups.txt", "--json")
    sections = json.loads(printed)["benchmarks"]["synonyms:groups"]["sections"]
    return np.array([sections[kind]["score"] for kind in ("frequent", "rare")])


def test_each_step_makes_neighbours_truer(trained, files, tmp_path):
    chosen = {"vectors": "input"}, {"subwords": False}, {}
    tables = (trained.keyed_vectors(Settings.of(each)) for each in chosen)
    plain, merged, spelt = (precision(table, files, tmp_path) for table in tables)
    assert (merged > plain + 0.05).all() and (spelt > merged + 0.05).all()


def test_input_vectors_stay_plain_even_with_subwords(trained):
    assert trained.keyed_vectors(Settings.of({"vectors": "input"})).subwords is None
    vectors = trained.keyed_vectors(Settings.of({"vectors": "input", "subwords": True}))
    assert vectors.subwords and np.array_equal(vectors.vectors, trained.inputs)


def test_turning_the_tables_turns_the_vectors_alike(trained):
    turn = special_ortho_group.rvs(SIZE, random_state=1).astype(np.float32)
    turned = replace(trained, inputs=trained.inputs @ turn, outputs=trained.outputs @ turn)
    expected = trained.keyed_vectors(TEXT).vectors @ turn
    assert turned.keyed_vectors(TEXT).vectors == pytest.approx(expected, abs=2e-3)


def test_the_fit_is_the_ridge_regression():
    rng = np.random.default_rng(0)
    words = sorted({"".join(rng.choice(list("abc"), rng.integers(2, 7))) for _ in range(80)})
    targets, counts = unit(rng.standard_normal((len(words), 20))), rng.integers(5, 500, len(words))
    ngrams = [
        [f" {w} "[i : i + n] for n in range(3, 7) for i in range(len(w) + 3 - n)] for w in words
    ]
    columns = sorted({ngram for own in ngrams for ngram in own})
    a = np.array([[own.count(c) / len(own) ** 0.5 for c in columns] for own in ngrams])
    weighted = a.T * (counts / (counts + subwords.HALF_TRUSTED))
    exact = np.linalg.solve(
        weighted @ a + np.eye(len(columns)), weighted @ (targets - targets.mean(0))
    )
    predicted = Subwords.fit(words, targets, counts, most=10_000).predict(words)
    assert predicted == pytest.approx(a @ exact, abs=0.02)


def test_words_beyond_those_that_are_fitted_still_gain(trained, files, tmp_path, monkeypatch):
    monkeypatch.setattr(subwords, "FITTED_WORDS", 300)
    with_few = precision(trained.keyed_vectors(TEXT), files, tmp_path)
    without = precision(trained.keyed_vectors(Settings.of({"subwords": False})), files, tmp_path)
    assert with_few[1] > without[1] + 0.05


def test_stored_hashes_never_change():
    assert Spellings(["ab"]).ngrams([2]).hashes[1] == (97 + 98 * 0x9E3779B97F4A7C15) % 2**64


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("goverment", "government"), ("govermnent", "government"), ("governmment", "government"),
        ("gobernment", "government"), ("人工只能", "人工智能"),
    ],
)  # fmt: skip
def test_a_slip_finds_the_word_and_is_marked(files, typed, meant):
    heading, first = call("similar", files / "model", typed, "--topn", 1).splitlines()
    assert heading.startswith(f"# {typed} (composed from {meant}") and first.startswith(
        f"{meant}\t"
    )
    with pytest.raises(UserError, match="has no vector"):
        call("similar", files / "model", typed, "--no-compose")


def test_an_unseen_word_finds_its_stem_but_is_no_key(files):
    vectors = KeyedVectors.load(files / "model")
    stem = vectors.index_to_key[7][:6]
    composed = vectors.get_or_compose(f"{stem}ization")
    assert {key[:6] for key, _ in vectors.most_similar(composed.vector, topn=5)} == {stem}
    assert composed.is_composed and f"{stem}ization" not in vectors


def test_eval_scores_misspelt_and_unknown_rare_words(files, tmp_path):
    stems = [key[:6] for key in KeyedVectors.load(files / "model").index_to_key[:8]]
    pairs = (f"{a}ing {b}ed {int(a == b)}\n" for a in stems for b in stems)
    (tmp_path / "rare.txt").write_text("".join(pairs))
    printed = call("eval", files / "model", "--unseen", "--pairs", tmp_path / "rare.txt", "--json")
    scores = json.loads(printed)["benchmarks"]
    assert scores["misspelt"]["score"] > 0.7
    assert "unseen" not in scores  # these vectors hold the spelling that would be asked for
    assert scores["pairs:rare"]["score"] is None and scores["pairs:rare"]["with_composed"] > 0.5


def test_subwords_at_most_double_a_model_are_checked_and_go_with_it(trained, tmp_path):
    def size():
        return sum(file.stat().st_size for file in tmp_path.iterdir())

    trained.keyed_vectors(TEXT).save(tmp_path)
    with_subwords = size()
    flip_a_byte(tmp_path / "ngram-vectors.npy")
    with pytest.raises(DamagedError, match="ngram-vectors"):
        KeyedVectors.load(tmp_path)
    trained.keyed_vectors(Settings.of({"subwords": False})).save(tmp_path)
    assert size() < with_subwords <= 2 * size()


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        ({}, ("refined", True, True)),
        ({"hs": True}, ("refined", True, True)),
        ({"init_from": "a.bin"}, ("input", True, True)),
        ({"vectors": "blend", "phrases": False}, ("blend", False, False)),
        ({"max_vocab": 9}, ("refined", True, False)),
        ({"segmenter": "char"}, ("refined", True, False)),
        ({"pretokenized": True}, ("blend", False, False)),
        ({"pretokenized": True, "subwords": True}, ("refined", True, False)),
        ({"source_field": "a", "target_field": "b", "subwords": False}, ("blend", False, False)),
    ],
)
def test_who_gets_what_by_default(chosen, expected):
    settings = Settings.of(chosen)
    assert (settings.vectors, settings.subwords, settings.phrases) == expected


@pytest.mark.parametrize("name", ["subwords", "phrases"])
def test_ids_are_refused_them(name):
    with pytest.raises(UserError, match=f"--{name} applies only to"):
        Settings.of({"source_field": "a", "target_field": "b", name: True})
