"""Scores vectors on any set of benchmark files."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from w2v_core.evaluate.classification import score_classification
from w2v_core.evaluate.next_item import score_next_item
from w2v_core.system.urls import file_name, public
from w2v_core.vectors.formats.streams import split_suffix
from w2v_core.vectors.keyed_vectors import RESTRICT_VOCAB, KeyedVectors
from w2v_core.vectors.scoring.analogies import score_analogies
from w2v_core.vectors.scoring.files import Pair, read_pairs
from w2v_core.vectors.scoring.lexicon import Lexicon
from w2v_core.vectors.scoring.pairs import score_pairs
from w2v_core.vectors.scoring.score import Score
from w2v_core.vectors.scoring.synonyms import score_synonyms

KINDS = {
    "analogy": "analogies: four words a line, under `: section` headings",
    "pairs": "word pairs: two words and a rating a line",
    "synonyms": "word groups, such as a thesaurus has: related words, a group a line",
    "classify": "labelled texts: `text TAB class` a line",
    "next-item": "held-out sequences, one a line, items separated by spaces",
}


class Benchmark(NamedTuple):
    """A file to score vectors on.

    Attributes:
        kind: "analogy", "pairs", "synonyms", "classify" or "next-item".
        url: The file's path or URL.
    """

    kind: str
    url: str


def named(benchmarks: Iterable[Benchmark]) -> dict[str, Benchmark]:
    """The benchmarks by the names of their scores, such as `pairs:wordsim353`.

    Args:
        benchmarks: The files. Where two names would be alike, both have the whole path.
    """
    short = {b: f"{b.kind}:{_stem(b.url)}" for b in benchmarks}
    uses, found = Counter(short.values()), dict[str, Benchmark]()
    for benchmark, name in short.items():
        name = name if uses[name] == 1 else f"{benchmark.kind}:{public(benchmark.url)}"
        found[f"{name} ({len(found) + 1})" if name in found else name] = benchmark
    return found


def _stem(url: str) -> str:
    return PurePosixPath(split_suffix(file_name(url))[0]).name


def _score_pairs(vectors: KeyedVectors, lexicon: Lexicon, pairs: list[Pair]) -> Score:
    """Many pairs of rare words have one that the model lacks, which only subwords can score."""
    if not vectors.subwords:
        return score_pairs(lexicon, pairs)
    words = {word for pair in pairs for word in pair[:2]}
    found = {}
    for word in sorted(words):
        with suppress(KeyError):
            found[word] = vectors.get_or_compose(word).vector
    matrix = np.array(list(found.values())).reshape(-1, vectors.vector_size)
    every = Lexicon(KeyedVectors.from_arrays(found, matrix), None, ignore_case=False)
    return score_pairs(lexicon, pairs) | {"with_composed": score_pairs(every, pairs)["score"]}


def evaluate(
    vectors: KeyedVectors, benchmarks: Iterable[Benchmark], restrict_vocab: int = RESTRICT_VOCAB
) -> dict[str, Any]:
    """Scores vectors on benchmark files.

    Args:
        vectors: The vectors to score.
        benchmarks: The files, each with its kind.
        restrict_vocab: Analogies and pairs use only this many of the first keys.

    Returns:
        What `w2v eval --json` prints. `headline` has one number for each name, where higher is
        better and None means too little coverage. `benchmarks` has coverage and details.
    """
    lexicon = Lexicon(vectors, restrict_vocab, ignore_case=True)
    scorers: dict[str, Callable[[str], Score]] = {
        "analogy": lambda url: score_analogies(lexicon, url),
        "pairs": lambda url: _score_pairs(vectors, lexicon, read_pairs(url)),
        "synonyms": lambda url: score_synonyms(Lexicon(vectors, None, ignore_case=True), url),
        "classify": lambda url: score_classification(vectors, url),
        "next-item": lambda url: score_next_item(vectors, url),
    }
    details = {
        name: {"kind": kind, "file": public(url), **scorers[kind](url)}
        for name, (kind, url) in named(benchmarks).items()
    }
    return {"headline": {name: d["score"] for name, d in details.items()}, "benchmarks": details}
