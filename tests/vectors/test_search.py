import csv
import tracemalloc

import numpy as np
import pyarrow.parquet as pq
import pytest

from w2v_core import KeyedVectors
from w2v_core.errors import UserError
from w2v_core.vectors.search import NO_ROW, top_k


@pytest.mark.parametrize("seed", range(16))
def test_top_k_equals_a_full_sort(seed):
    """Vectors along the axes give exact cosines and many ties, which go to the lower row."""
    random = np.random.default_rng(seed)
    size, k = random.choice([1, 70, 2500, 7000]), random.choice([1, 10, 100, 3000])
    vectors = np.eye(200, dtype=np.float32)[random.integers(200, size=size)]
    queries = random.permuted(np.tile(np.arange(-150, 50, dtype=np.float32), (9, 1)), axis=1)
    candidates = np.flatnonzero(random.random(size) < 0.8)
    scores = queries @ vectors.T
    excluded = np.column_stack([scores.argmax(axis=1), random.integers(NO_ROW, size, 9)])

    rows, _ = top_k(queries, vectors, k, candidates, excluded)

    for found, line, barred in zip(rows, scores, excluded, strict=True):
        allowed = np.setdiff1d(candidates, barred)
        expected = allowed[np.argsort(-line[allowed], kind="stable")[:k]]
        assert found[found != NO_ROW].tolist() == expected.tolist()


def test_a_batch_of_several_blocks_matches_gensim(ours, theirs):
    expected = [theirs.most_similar(key, topn=4) for key in ours] * 8
    for found, wanted in zip(ours.most_similar_batch(list(ours) * 8, 4), expected, strict=True):
        assert dict(found) == pytest.approx(dict(wanted), abs=1e-5)


def test_allow_and_deny_lists(ours):
    (found,) = ours.most_similar_batch(["w1"], allow=["w1", "w2", "w3", "w4", "x"], deny=["w3"])
    assert {key for key, _ in found} == {"w2", "w4"}
    assert ours.most_similar_batch(["w1"], allow=[]) == [[]]
    assert ours.most_similar_batch([]) == []


def test_memory_does_not_grow_with_the_table():
    vectors = np.random.default_rng(0).standard_normal((100_000, 4), np.float32)
    tracemalloc.start()
    top_k(vectors[:1000], vectors, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # all scores would take 400 MB


@pytest.mark.parametrize("suffix", [".tsv", ".csv", ".parquet"])
def test_neighbour_table(suffix, tmp_path):
    keys = ["a,b", 'c\t"d', "e"]
    vectors = KeyedVectors.from_arrays(keys, np.array([[1.0, 0], [1, 1], [0, 1]]))
    path = tmp_path / f"table{suffix}"
    vectors.save_neighbours(path, topn=2, deny=["e"])
    if suffix == ".parquet":
        rows = pq.read_table(path).to_pylist()
    else:
        dialect = "excel-tab" if suffix == ".tsv" else "excel"
        rows = list(csv.DictReader(path.read_text().splitlines(), dialect=dialect))
    found = [(row["key"], int(row["rank"]), row["neighbour"]) for row in rows]
    assert found == [
        (keys[0], 1, keys[1]),
        (keys[1], 1, keys[0]),
        ("e", 1, keys[1]),
        ("e", 2, keys[0]),
    ]
    assert float(rows[0]["cosine"]) == pytest.approx(0.5**0.5, abs=1e-5)


def test_neighbour_table_needs_a_known_suffix(ours, tmp_path):
    with pytest.raises(UserError, match=r"\.tsv, \.csv or \.parquet"):
        ours.save_neighbours(tmp_path / "table.xlsx")
