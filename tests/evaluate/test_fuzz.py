"""Damages each kind of benchmark file, and checks that what is then read can be trusted."""

import random
from contextlib import suppress

import numpy as np
import pytest

from w2v_core import KeyedVectors
from w2v_core.errors import UserError
from w2v_core.evaluate.benchmarks import Benchmark, evaluate
from w2v_core.vectors.scoring import files

READERS = {
    "analogy": lambda url: [(name, *q) for name, qs in files.read_analogies(url) for q in qs],
    "pairs": files.read_pairs,
    "classify": lambda url: list(zip(*files.read_labelled(url), strict=True)),
    "next-item": files.read_sequences,
}
# Each file's bytes, and the records in it. Only the second record has the word `c`.
SAMPLES = {
    "analogy": (
        b": one\na b d e\nb c d e\n# note\n: two\nd e a b\n",
        [("one", *"abde"), ("one", *"bcde"), ("two", *"deab")],
    ),
    "pairs": (
        b'one,two,rating\na,b,1.5\n"a",c,"2,5"\nb,d,3\nd,e,4\n',
        [("a", "b", 1.5), ("a", "c", 2.5), ("b", "d", 3), ("d", "e", 4)],
    ),
    "classify": (
        b"a b\tx\nb c\tx\nb\tx\nd e\ty\nd\ty\n",
        [("a b", "x"), ("b c", "x"), ("b", "x"), ("d e", "y"), ("d", "y")],
    ),
    "next-item": (b"a b d\nb c a\nd d a\n", [[*"abd"], [*"bca"], [*"da"]]),
}
INSERTS = [b"", b'"', b"\n", b"\r", b",", b"\t", b" ", b":", b"#", b"\0", b"\xff", b"1e999", b"a"]


def read(folder, kind, data):
    (folder / "file").write_bytes(data)
    return READERS[kind](f"{folder}/file")


@pytest.mark.parametrize("kind", SAMPLES)
def test_an_unharmed_benchmark_is_read_exactly(tmp_path, kind):
    data, expected = SAMPLES[kind]
    assert read(tmp_path, kind, data) == expected


@pytest.mark.parametrize("kind", SAMPLES)
def test_harm_to_one_line_is_refused_or_changes_no_other(tmp_path, kind):
    (data, (first, _, *rest)), accepted = SAMPLES[kind], 0
    for insert in INSERTS:
        with suppress(UserError):
            found = read(tmp_path, kind, data.replace(b"c", b"c" + insert))
            assert [found[0], *found[-len(rest) :]] == [first, *rest], insert
            assert len(found) >= 2 + len(rest), insert  # a line is never skipped
            accepted += 1
    assert accepted >= len(INSERTS) / 2


def test_a_line_that_does_not_fit_is_refused_by_its_number(tmp_path):
    for kind, line in {"analogy": 3, "pairs": 3, "classify": 2}.items():
        with pytest.raises(UserError, match=f"file, line {line}:"):
            read(tmp_path, kind, SAMPLES[kind][0].replace(b"c", b"c\n"))


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_mangled_benchmark_is_scored_or_refused_but_never_crashes(tmp_path, kind):
    vectors = KeyedVectors.from_arrays("abcde", np.random.default_rng(0).normal(size=(5, 3)))
    rng, scored = random.Random(kind), 0
    for _ in range(40):
        data = bytearray(SAMPLES[kind][0])
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 1, 5, 100])] = rng.choice(INSERTS)
        (tmp_path / "file").write_bytes(data)
        with suppress(UserError):
            (score,) = evaluate(vectors, [Benchmark(kind, f"{tmp_path}/file")])["headline"].values()
            assert score is None or abs(score) <= 1
            scored += score is not None
    assert scored >= 4
