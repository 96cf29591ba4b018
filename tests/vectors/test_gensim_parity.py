import numpy as np
import pytest

from w2v_core import KeyedVectors
from w2v_core.errors import UserError

VECTOR = np.linspace(-1, 2, 12, dtype=np.float32)

CALLS = {
    "getitem": lambda kv: kv["w3"],
    "getitem list": lambda kv: kv[["w3", "w1"]],
    "contains": lambda kv: ["w3" in kv, "x" in kv, kv.has_index_for("w1"), len(kv)],
    "get_index": lambda kv: [kv.get_index("w9"), kv.get_index("x", -1)],
    "unit vector": lambda kv: kv.get_vector("w3", norm=True),
    "normed": lambda kv: kv.get_normed_vectors(),
    "count": lambda kv: kv.get_vecattr("w3", "count"),
    "similar": lambda kv: kv.most_similar("w1"),
    "analogy": lambda kv: kv.most_similar(["w1", "w2"], ["w3"], topn=5),
    "negative only": lambda kv: kv.most_similar(negative="w3"),
    "weights": lambda kv: kv.most_similar([("w1", 2.0), VECTOR], [("w3", -0.5)]),
    "restricted": lambda kv: kv.most_similar("w100", restrict_vocab=20),
    "clipped": lambda kv: kv.most_similar("w60", clip_start=50, clip_end=90),
    "all scores": lambda kv: kv.most_similar("w1", topn=None),
    "none wanted": lambda kv: kv.most_similar("w1", topn=0),
    "more than all": lambda kv: kv.most_similar("w1", topn=1000),
    "cosmul": lambda kv: kv.most_similar_cosmul(["w1", "w2"], ["w3"]),
    "cosmul of one": lambda kv: kv.most_similar_cosmul("w1"),
    "by vector": lambda kv: kv.similar_by_vector(VECTOR, topn=3),
    "by word": lambda kv: kv.similar_by_word("w5", restrict_vocab=50),
    "by key": lambda kv: kv.similar_by_key("w5"),
    "to given": lambda kv: kv.most_similar_to_given("w1", ["w2", "w3", "w4"]),
    "similarity": lambda kv: kv.similarity("w1", "w2"),
    "n_similarity": lambda kv: kv.n_similarity(["w1", "w2"], ["w3", "x"]),
    "cosines": lambda kv: kv.cosine_similarities(VECTOR, kv.vectors),
    "distance": lambda kv: kv.distance("w1", "w2"),
    "distances": lambda kv: kv.distances("w1"),
    "some distances": lambda kv: kv.distances(VECTOR, ["w4", "w2"]),
    "doesnt_match": lambda kv: kv.doesnt_match(["w1", "w2", "x", "w3", "w4"]),
    "centrality": lambda kv: kv.rank_by_centrality(["w1", "w2", "w3"], use_norm=False),
    "rank": lambda kv: kv.rank("w1", "w2"),
    "closer_than": lambda kv: kv.closer_than("w1", "w2"),
    "mean": lambda kv: kv.get_mean_vector(["w1", "x", "w2"], [1.0, 5.0, -2.0]),
    "raw mean": lambda kv: kv.get_mean_vector(["w1", "w2"], None, False, True),
    "subset": lambda kv: kv.vectors_for_all(["w9", "x", "w2", "w9"]).vectors,
}


def assert_same(found, expected):
    if isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, str):
        assert found == expected
    else:
        np.testing.assert_allclose(found, expected, atol=1e-5, rtol=1e-5)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:gensim")
@pytest.mark.parametrize("name", CALLS)
def test_results_match_gensim(name, ours, theirs):
    assert_same(CALLS[name](ours), CALLS[name](theirs))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda kv: kv["x"], KeyError),
        (lambda kv: kv.most_similar("x"), KeyError),
        (lambda kv: kv.most_similar(), ValueError),
        (lambda kv: kv.n_similarity([], ["w1"]), ZeroDivisionError),
        (lambda kv: kv.doesnt_match(["x"]), ValueError),
        (lambda kv: kv.get_mean_vector(["x"], ignore_missing=False), KeyError),
        (lambda kv: kv["w1"].fill(0), ValueError),
    ],
)
def test_errors_match_gensim(call, error, ours, theirs):
    for vectors in (ours, theirs):
        with pytest.raises(error):
            call(vectors)


@pytest.mark.parametrize("replace", [False, True])
def test_add_vectors_matches_gensim(replace, ours, theirs):
    ours.most_similar("w1")  # caches lengths, which the change must not leave stale
    for vectors in (ours, theirs):
        vectors.add_vectors(["new", "w2"], np.array([VECTOR, 9 * VECTOR]), replace=replace)
        vectors["w3"] = -5 * VECTOR
    assert ours.key_to_index == theirs.key_to_index
    assert_same(ours.vectors, theirs.vectors)
    assert_same(ours.distances("w1"), theirs.distances("w1"))
    assert ours.get_vecattr("new", "count") == 0


def test_vectors_added_one_at_a_time_are_all_kept():
    vectors = KeyedVectors(2, count=3)
    rows = [vectors.add_vector(f"k{i}", [i, -i]) for i in range(40)]
    assert rows == list(range(40))
    assert vectors.vectors.tolist() == [[i, -i] for i in range(40)]
    with pytest.raises(UserError, match=r"\(1, 2\), not \(1, 3\)"):
        vectors.add_vector("wide", [1, 2, 3])


def test_an_integer_key_is_never_a_row_number():
    vectors = KeyedVectors.from_arrays(np.array([2, 70, 0]), np.array([[1.0, 0], [1, 1], [0, 1]]))
    assert vectors[np.int64(0)].tolist() == [0, 1]
    assert 1 not in vectors
    assert [key for key, _ in vectors.most_similar(2)] == [70, 0]
    assert vectors.most_similar_cosmul([0])[0][0] == 70
    assert vectors.most_similar_batch(np.array([0]))[0][0][0] == 70


def test_a_zero_vector_is_similar_to_nothing(ours):
    ours["w0"] = np.zeros(12)
    assert ours.similarity("w0", "w1") == 0
    assert np.isfinite(ours.most_similar("w1", topn=None)).all()


def test_a_repeated_key_is_refused():
    with pytest.raises(UserError, match="'a' occurs twice"):
        KeyedVectors.from_arrays("aba", np.eye(3))
