from pathlib import Path

import gensim
import numpy as np
import pytest
from gensim.test.utils import datapath

from w2v_core import KeyedVectors
from w2v_core.evaluate.benchmarks import Benchmark, evaluate

PAIRS = datapath("wordsim353.tsv")
OPTIONS = [{}, {"restrict_vocab": 5000}, {"case_insensitive": False}, {"dummy4unknown": True}]


@pytest.fixture(scope="module")
def questions(tmp_path_factory):
    lines = Path(datapath("questions-words.txt")).read_text().splitlines(keepends=True)
    path = tmp_path_factory.mktemp("analogies") / "questions.txt"
    path.write_text("".join(line for n, line in enumerate(lines) if n % 7 == 0 or ":" in line))
    return str(path)


@pytest.fixture(scope="module")
def both(questions):
    """Noisy analogies among filler, with some words missing and some in two cases."""
    random = np.random.default_rng(0)
    words = sorted({*Path(questions).read_text().split(), *Path(PAIRS).read_text().split()})
    table = {key: random.standard_normal(16) for key in words + [f"w{n}" for n in range(5000)]}
    for line in Path(questions).read_text().splitlines():
        if line.startswith(":"):
            offset = random.standard_normal(16)
        else:
            *_, c, d = line.split()
            table[d] = (table[c] + offset + 0.5 * random.standard_normal(16)) / 1.5
    table |= {word.upper(): table[word] + 0.3 * random.standard_normal(16) for word in words[::5]}
    keys = random.permutation(list(table))[300:].tolist()
    ours = KeyedVectors.from_arrays(keys, np.array([table[key] for key in keys], np.float32))
    theirs = gensim.models.KeyedVectors(16)
    theirs.add_vectors(keys, ours.vectors)
    return ours, theirs


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_analogies_match_gensim(options, both, questions):
    ours, theirs = (vectors.evaluate_word_analogies(questions, **options) for vectors in both)
    assert ours == theirs
    assert 0.1 < ours[0] < 0.9


@pytest.mark.parametrize("options", [*OPTIONS, {"delimiter": "\t", "encoding": "utf8"}], ids=str)
def test_word_pairs_match_gensim(options, both):
    ours, theirs = (vectors.evaluate_word_pairs(PAIRS, **options) for vectors in both)
    assert np.hstack(ours) == pytest.approx(np.hstack(theirs), abs=2e-3)


def test_headline_numbers_are_gensims(both, questions):
    ours, theirs = both
    scores = evaluate(ours, [Benchmark("analogy", questions), Benchmark("pairs", PAIRS)])
    _, spearman, unknown = theirs.evaluate_word_pairs(PAIRS)
    accuracy, _ = theirs.evaluate_word_analogies(questions)
    expected = {"analogy:questions": accuracy, "pairs:wordsim353": spearman.statistic}
    assert scores["headline"] == pytest.approx(expected, abs=1e-4)
    assert scores["benchmarks"]["pairs:wordsim353"]["coverage"] == pytest.approx(1 - unknown / 100)
