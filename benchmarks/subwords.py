"""What the export costs for a vocabulary of 2M words, with and without subwords."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.harness import W2V, Data, print_table, timed
from w2v_core.config import FIELDS, Settings
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.vocabulary import COUNTS, Vocabulary
from w2v_core.run.trained import Trained
from w2v_core.store.files import Store
from w2v_core.store.run_folder import remember

WORDS, SIZE = 2_000_000, 100
EXPORTS = {
    "`--vectors blend`": ["--vectors", "blend"],
    "`--vectors refined`": ["--vectors", "refined"],
    "With subwords": ["--subwords"],
}


def run(data: Data) -> None:
    header = ["`w2v export` of 2M words", "Time, s", "Peak memory, GB", "Model, GB"]
    print_table(header, _rows(data))


def _rows(data: Data) -> Iterator[list[Any]]:
    """Each word is the start of a real one and the end of another. The tables are random."""
    rng, real = (
        np.random.default_rng(0),
        PreparedCorpus(Store(data.prepared("en"))).vocabulary.words,
    )
    pairs = rng.integers(len(real), size=(2 * WORDS, 2)).tolist()
    words = list(dict.fromkeys(real[a][:5] + real[b][-5:] for a, b in pairs))[:WORDS]
    counts = 5 + 10**8 // np.arange(1, WORDS + 1)
    inputs, outputs = rng.standard_normal((2, WORDS, SIZE), np.float32)
    folder, settings = data.fresh("run"), Settings().stored(FIELDS)
    vocabulary = Vocabulary(pa.table([words, counts], schema=COUNTS))
    remember(Store(folder), Settings())
    Trained("0" * 24, vocabulary, inputs, outputs, None, settings, {"tokens": 0}, []).commit(
        Store(folder)
    )
    for name, flags in EXPORTS.items():
        timing = timed(W2V, "export", folder, "--reset", "all", *flags, memory=True)
        size = sum(file.stat().st_size for file in (folder / "model").iterdir()) / 1e9
        yield [name, timing.seconds, f"{timing.gigabytes:.2f}", f"{size:.2f}"]
