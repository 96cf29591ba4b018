"""Keys that are neither strings nor integers."""

import numpy as np
import pytest

from w2v_core import KeyedVectors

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
