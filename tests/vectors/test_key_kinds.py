"""Keys that are neither strings nor integers, and strings where a list of keys belongs."""

import gensim
import numpy as np
import pytest

from w2v_core import KeyedVectors
from w2v_core.errors import UserError

KEYS = [("a", "n"), ("a", 2), b"\xff", 0.5, None, "a"]
TABLE = KeyedVectors.from_arrays(KEYS, np.array([[1, n] for n in range(6)], np.float32))


def test_they_come_back_from_a_model_folder(tmp_path):
    TABLE.save(tmp_path / "model")
    assert KeyedVectors.load(tmp_path / "model").index_to_key == KEYS


def test_a_tuple_that_is_a_key_is_not_taken_for_a_weighted_term():
    for query in [("a", 2), [("a", 2)], [(("a", 2), 1.0)]]:
        assert TABLE.most_similar(query, topn=1)[0][0] == b"\xff"
    assert TABLE.most_similar([("a", 3)], topn=1)[0][0] is None


def test_tables_of_neighbours_do_not_change_tuples(tmp_path):
    pairs = KeyedVectors.from_arrays([("a", "n"), ("b", "v")], TABLE.vectors[:2])
    pairs.save_neighbours(tmp_path / "table.tsv")
    assert "('a', 'n')\t1\t('b', 'v')" in (tmp_path / "table.tsv").read_text()
    with pytest.raises(ValueError, match="all text or all 64-bit integers"):
        pairs.save_neighbours(tmp_path / "table.parquet")


@pytest.fixture
def letters():
    numbers = np.random.default_rng(0).standard_normal((5, 4), np.float32)
    return KeyedVectors.from_arrays(["a", "b", "c", "d", "abc"], numbers)


@pytest.mark.parametrize(
    "ask",
    [
        lambda wv: wv.get_mean_vector("abc"),
        lambda wv: wv.n_similarity("abc", ["d"]),
        lambda wv: wv.distances("d", "abc"),
        lambda wv: wv.most_similar_to_given("d", "abc"),
        lambda wv: wv.doesnt_match("abc"),
        lambda wv: [key for _, key in wv.rank_by_centrality("abc")],
        lambda wv: wv.vectors_for_all("abc").index_to_key,
    ],
)
def test_gensims_methods_read_a_string_as_gensim_does_but_warn(ask, letters):
    theirs = gensim.models.KeyedVectors(4)
    theirs.add_vectors(letters.index_to_key, letters.vectors)
    with pytest.warns(UserWarning, match="each character is a key") as caught:
        assert ask(letters) == pytest.approx(ask(theirs), abs=1e-6)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    "ask",
    [
        lambda wv: wv.most_similar_batch("abc"),
        lambda wv: wv.most_similar_batch(["d"], allow="abc"),
        lambda wv: wv.most_similar_batch(["d"], deny="abc"),
        lambda wv: wv.rows("abc"),
        lambda wv: wv.known_rows("abc"),
    ],
)
def test_other_methods_refuse_a_string_for_a_list(ask, letters):
    with pytest.raises(UserError, match="Put a single key in a list"):
        ask(letters)
