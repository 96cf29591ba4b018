"""Times loading, neighbour search and analogy evaluation beside gensim, and checks the answers.

python -m benchmarks.queries [--scale 0.1]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import gensim
import numpy as np
from gensim.test.utils import datapath

from benchmarks.harness import ratio
from w2v_core.vectors.formats import write_vectors
from w2v_core.vectors.keyed_vectors import KeyedVectors
from w2v_core.vectors.scoring.files import Question, read_analogies

SIZE = 100
NOISE = 1.7
TIES = 0.001  # share of answers that may differ, where rounding decides between two keys


class Row(NamedTuple):
    work: str
    gensim_seconds: float
    our_seconds: float


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def random_vectors(count: int, first_keys: tuple[str, ...] = ()) -> KeyedVectors:
    keys = [*first_keys, *(f"word{index}" for index in range(count - len(first_keys)))]
    numbers = np.random.default_rng(0).standard_normal((len(keys), SIZE), np.float32)
    return KeyedVectors.from_arrays(keys, numbers)


def in_gensim(ours: KeyedVectors) -> Any:
    theirs = gensim.models.KeyedVectors(SIZE)
    theirs.add_vectors(ours.index_to_key, ours.vectors)
    return theirs


def loading(scale: float) -> Row:
    count = round(1_000_000 * scale)
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "vectors.txt"))
        write_vectors(random_vectors(count), path)
        theirs, their_time = timed(lambda: gensim.models.KeyedVectors.load_word2vec_format(path))
        ours, our_time = timed(lambda: KeyedVectors.load_word2vec_format(path))
    assert ours.index_to_key == theirs.index_to_key and np.allclose(ours.vectors, theirs.vectors)
    return Row(f"Loading a text file of {count:,} × {SIZE}", their_time, our_time)


def neighbours(scale: float) -> Row:
    """`scale` changes only the number of queries, so the ratio stays comparable."""
    vectors = random_vectors(200_000)
    peer, words = in_gensim(vectors), vectors.index_to_key[: round(10_000 * scale)]
    theirs, their_time = timed(lambda: [peer.most_similar(word) for word in words])
    ours, our_time = timed(lambda: vectors.most_similar_batch(words))
    differ = [dict(a).keys() != dict(b).keys() for a, b in zip(ours, theirs, strict=True)]
    assert np.mean(differ) <= TIES
    return Row(f"Top 10 for {len(words):,} words among {len(vectors):,}", their_time, our_time)


def planted_vectors(count: int, sections: list[tuple[str, list[Question]]]) -> KeyedVectors:
    """Each b of a section is its a plus a common offset and noise, so that most are solved.

    Solved questions cost us the most, so purely random vectors would flatter us.
    """
    words = dict.fromkeys(word for _, questions in sections for q in questions for word in q)
    vectors, random = random_vectors(count, tuple(words)), np.random.default_rng(1)
    for _, questions in sections:
        offset = random.standard_normal(SIZE)
        for a, b in dict.fromkeys(question[:2] for question in questions):
            vectors[b] = (vectors[a] + offset + NOISE * random.standard_normal(SIZE)) / 2
    return vectors


def analogies() -> Row:
    """Google's questions, all covered."""
    path = datapath("questions-words.txt")
    vectors = planted_vectors(70_000, read_analogies(path))  # the vocabulary of 100 MB of English
    peer = in_gensim(vectors)
    theirs, their_time = timed(lambda: peer.evaluate_word_analogies(path))
    ours, our_time = timed(lambda: vectors.evaluate_word_analogies(path))
    assert abs(ours[0] - theirs[0]) <= TIES
    work = f"Google's analogies among {len(vectors):,} words, {ours[0]:.0%} solved"
    return Row(work, their_time, our_time)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks the first two rows")
    scale = parser.parse_args().scale
    print("| Work | gensim | w2v | Ratio |\n|---|---|---|---|")
    for measure in (partial(loading, scale), partial(neighbours, scale), analogies):
        work, theirs, ours = measure()
        print(f"| {work} | {theirs:.2f} s | {ours:.2f} s | {ratio(theirs, ours)} |", flush=True)


if __name__ == "__main__":
    main()
