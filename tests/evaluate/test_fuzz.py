import random
from contextlib import suppress

import numpy as np
import pytest

from w2v_core import KeyedVectors
from w2v_core.errors import UserError
from w2v_core.evaluate.benchmarks import Benchmark, evaluate

SAMPLES = {
    "analogy": b': one\na b c d\n# note\n: two\n"d" c b a\n',
    "pairs": b'first,second,rating\na,b,1.5\n"a",c,"2,5"\nc,d,3\n',
    "classify": b"a b\tx\nb\tx\nc d\ty\nd\ty\n",
    "next-item": b"a b c\nd d a\n",
}
INSERTS = [b"", b'"', b"\n", b"\r", b",", b"\t", b" ", b":", b"#", b"\0", b"\xff", b"1e999", b"a"]


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_mangled_benchmark_is_scored_or_refused_but_never_crashes(tmp_path, kind):
    vectors = KeyedVectors.from_arrays("abcd", np.random.default_rng(0).normal(size=(4, 3)))
    rng, scored = random.Random(kind), 0
    for _ in range(40):
        data = bytearray(SAMPLES[kind])
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 1, 5, 100])] = rng.choice(INSERTS)
        (tmp_path / "file").write_bytes(data)
        with suppress(UserError):
            (score,) = evaluate(vectors, [Benchmark(kind, f"{tmp_path}/file")])["headline"].values()
            assert score is None or abs(score) <= 1
            scored += 1
    assert scored
