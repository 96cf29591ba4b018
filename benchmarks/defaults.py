"""Our default settings beside gensim's, on the same sentences, size and epochs."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from benchmarks.harness import Data, print_table
from benchmarks.peers import gensim_train


def run(data: Data) -> None:
    print_table(["Corpus", "Model", "gensim", "Ours", "Analogy lead"], _rows(data))


def _rows(data: Data) -> Iterator[list[Any]]:
    for fraction, language, model in product((1, 10), ("en", "zh"), ("skipgram", "cbow")):
        _, folder = data.train(data.prepared(language, fraction), "--model", model)
        ours = data.quality(language, folder)
        theirs = data.quality(
            language, gensim_train(data.text(language, fraction).sentences, model=model)[2]
        )
        corpus = language if fraction == 1 else f"a tenth of {language}"
        yield [corpus, model, theirs, ours, f"{ours.analogy - theirs.analogy:+.1f}"]
