"""One factor at a time, on a tenth of the English corpus, beside gensim."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import BASELINE, W2V, Data, flags, print_table, ratio, timed
from benchmarks.peers import gensim_train
from w2v_core.store.files import Store
from w2v_core.trained import Trained

FRACTION = 10
TREE = {"hs": True, "negative": 0, "ns_exponent": None}
SETTINGS: dict[str, dict[str, Any]] = {
    "Skip-gram": {},
    "CBOW": {"model": "cbow"},
    "Skip-gram, `--hs`": TREE,
    "CBOW, `--hs`": TREE | {"model": "cbow"},
    "size 50": {"vector_size": 50},
    "size 300": {"vector_size": 300},
    "15 negatives": {"negative": 15},
    "window 2": {"window": 2},
    "window 10": {"window": 10},
}


def run(data: Data) -> None:
    header = [
        "Cell",
        "gensim, s",
        "`w2v train`, s",
        "Speed-up",
        "Training alone",
        "gensim's quality",
        "Ours",
    ]
    print_table(header, _rows(data))


def _rows(data: Data) -> Iterator[list[Any]]:
    sentences, prepared = data.sentences("en", FRACTION), data.prepared("en", FRACTION)
    for name, changes in SETTINGS.items():
        data.train(data.prepared("en", 100), *flags(BASELINE | changes))  # compiles the kernel
        yield _cell(data, name, sentences, prepared, changes)

    tokens = np.array(sentences.read_text("utf-8").split(), object)
    words, ids, counts = np.unique(tokens, return_inverse=True, return_counts=True)
    common = tokens[counts[ids] >= np.sort(counts)[-1000]]
    # Each of 2M made-up words twice, among the real ones. No benchmark can score those.
    padded = np.append(tokens, np.tile([f"w{i}" for i in range(2_000_000 - len(words))], 2))
    np.random.default_rng(0).shuffle(padded)
    corpora: list[tuple[str, np.ndarray, int, dict[str, Any]]] = [
        ("5-word sentences", tokens, 5, {}),
        ("1,000-word sentences", tokens, 1000, {}),
        ("vocabulary of 1,000", common, 20, {}),
        ("vocabulary of 2M, one epoch", padded, 20, {"min_count": 1, "epochs": 1}),
    ]
    for name, stream, length, changes in corpora:
        text = data.work / f"{name}.txt"
        lines = (" ".join(stream[at : at + length]) + "\n" for at in range(0, len(stream), length))
        text.write_text("".join(lines), encoding="utf-8")
        folder, options = data.fresh("cell"), flags(changes | {"records": "live"})
        timed(W2V, "prepare", text, "-o", folder, "--pretokenized", *options)
        yield _cell(data, name, text, folder, changes)


def _cell(data: Data, name: str, text: Path, prepared: Path, changes: dict[str, Any]) -> list[Any]:
    options = {key: value for key, value in (BASELINE | changes).items() if key != "min_count"}
    ours, folder = data.train(prepared, *flags(options))
    _, seconds, theirs = gensim_train(text, **changes)
    training = Trained.load(Store(folder)).history["seconds"]
    speed_ups = ratio(seconds, ours.seconds, 5), ratio(seconds, training)
    return [
        name,
        seconds,
        ours.seconds,
        *speed_ups,
        data.quality("en", theirs),
        data.quality("en", folder),
    ]
