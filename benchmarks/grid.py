"""One factor at a time beside gensim, from Skip-gram on a tenth of the English corpus."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from benchmarks.comparison import HEADER, Comparison, command_line, python
from benchmarks.harness import W2V, Data, Text, flags, print_table, timed

HIERARCHICAL_SOFTMAX = {"hs": True, "negative": 0, "ns_exponent": None}
MODELS: dict[str, dict[str, Any]] = {
    "Skip-gram": {},
    "CBOW": {"model": "cbow"},
    "Skip-gram, `--hs`": HIERARCHICAL_SOFTMAX,
    "CBOW, `--hs`": HIERARCHICAL_SOFTMAX | {"model": "cbow"},
}
SETTINGS: dict[str, dict[str, Any]] = {
    "Size 50": {"vector_size": 50},
    "Size 300": {"vector_size": 300},
    "15 negatives": {"negative": 15},
    "Window 2": {"window": 2},
    "Window 10": {"window": 10},
    "Stored records": {"records": "stored"},
}


def run(data: Data) -> None:
    print_table(HEADER, map(Comparison.cells, _small(data)))


def run_sizes(data: Data) -> None:
    print_table(HEADER, map(Comparison.cells, _sizes(data)))


def _small(data: Data) -> Iterator[Comparison]:
    text = data.text("en", 10)
    for name, changes in (MODELS | SETTINGS).items():
        yield command_line(data, name, text, **changes)
    yield python(data, "`Word2Vec(lists)`", text)

    tokens = np.array(text.sentences.read_text("utf-8").split(), object)
    words, ids, counts = np.unique(tokens, return_inverse=True, return_counts=True)
    common = tokens[counts[ids] >= np.sort(counts)[-1000]]
    # Each of 2M made-up words twice, among the real ones. That leaves nothing to learn.
    padded = np.append(tokens, np.tile([f"w{i}" for i in range(2_000_000 - len(words))], 2))
    np.random.default_rng(0).shuffle(padded)
    corpora: list[tuple[str, np.ndarray, int, dict[str, Any]]] = [
        ("5-word sentences", tokens, 5, {}),
        ("1,000-word sentences", tokens, 1000, {}),
        ("Vocabulary of 1,000", common, 20, {}),
        ("Vocabulary of 2M, one epoch", padded, 20, {"min_count": 1, "epochs": 1}),
    ]
    for name, stream, length, changes in corpora:
        lines = (" ".join(stream[at : at + length]) + "\n" for at in range(0, len(stream), length))
        yield command_line(data, name, _made_of(data, name, lines, changes), **changes)


def _sizes(data: Data) -> Iterator[Comparison]:
    yield command_line(data, "1 MB, Skip-gram", data.text("en", 100))
    for name, changes in MODELS.items():
        if changes.get("hs"):  # `training` has the others
            yield command_line(data, f"100 MB, {name}", data.text("en"), **changes)
    copies = [data.text("en").sentences.read_text("utf-8")] * 10
    text = _made_of(data, "large", copies, {})
    yield command_line(data, "That text ten times, Skip-gram, one epoch", text, epochs=1)


def _made_of(data: Data, name: str, lines: Iterable[str], changes: dict[str, Any]) -> Text:
    text = Text(data.work / f"{name}.txt", data.fresh("cell"))
    with text.sentences.open("w", encoding="utf-8") as file:
        file.writelines(lines)
    options = flags(changes | {"records": "live", "pretokenized": True})
    timed(W2V, "prepare", text.sentences, "-o", text.prepared, *options)
    return text
