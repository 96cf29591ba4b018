import gensim
import numpy as np
import pytest

from w2v_core import KeyedVectors


@pytest.fixture
def ours():
    numbers = np.random.default_rng(0).standard_normal((300, 12), np.float32)
    return KeyedVectors.from_arrays([f"w{i}" for i in range(300)], numbers, np.arange(300, 0, -1))


@pytest.fixture
def theirs(ours):
    vectors = gensim.models.KeyedVectors(ours.vector_size)
    vectors.add_vectors(ours.index_to_key, ours.vectors.copy())
    for key in ours:
        vectors.set_vecattr(key, "count", ours.get_vecattr(key, "count"))
    return vectors
