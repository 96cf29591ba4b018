"""Starting from vectors that exist already."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from w2v_core.errors import UserError
from w2v_core.records.vocabulary import COUNTS, Vocabulary
from w2v_core.run.trained import Trained
from w2v_core.text.normalize import Normalizer
from w2v_core.text.rules import TextRules
from w2v_core.train.arrays import assign, beside
from w2v_core.train.tables import Tables
from w2v_core.vectors.keyed_vectors import KeyedVectors


def matching_rows(start: KeyedVectors, words: list[str], rules: TextRules | None) -> np.ndarray:
    """Each word's row in `start`, or -1. `paris` takes the row of `Paris` if it has none, and
    `new york` that of `new_york`, as vector files spell it."""
    keys = list(map(str, start.index_to_key))
    normal = list(map(Normalizer(rules.settings), keys)) if rules else keys
    row_of = {key: row for row, key in reversed(list(enumerate(normal)))}
    row_of |= {key: row for row, key in enumerate(keys)}
    return np.array([row_of.get(word, row_of.get(word.replace(" ", "_"), -1)) for word in words])


def warm_start(tables: Tables, start: KeyedVectors, rows: np.ndarray, freeze: bool) -> Tables:
    if (rows < 0).all():
        raise UserError(
            "--init-from has none of the corpus's words. Check that it is the right file."
        )
    known = np.flatnonzero(rows >= 0)
    assign(tables.weights()["inputs"], start.vectors[rows[known]], known)
    is_new = beside(tables.inputs, (rows < 0).astype(np.float32))
    return replace(tables, trainable=is_new) if freeze else tables


def carry_over(tables: Tables, previous: Trained, words: list[str]) -> None:
    """Copies both rows of every word that `previous` has. New counts have changed their ids."""
    row_of = {word: row for row, word in enumerate(previous.vocabulary.words)}
    rows = np.array([row_of.get(word, -1) for word in words])
    known = np.flatnonzero(rows >= 0)
    names = ("inputs", "outputs") if previous.settings["negative"] else ("inputs",)
    for name in names:
        assign(tables.weights()[name], getattr(previous, name)[rows[known]], known)


def with_absent_words(trained: Trained, start: KeyedVectors) -> Trained:
    """Appends the words of `start` that the corpus lacks, so that none is lost."""
    keys = list(map(str, start.index_to_key))
    taken = matching_rows(start, trained.vocabulary.words, trained.rules)
    absent = np.setdiff1d(np.arange(len(keys)), taken)
    counts = pa.table([[keys[row] for row in absent], [0] * len(absent)], schema=COUNTS)
    vectors, words = start.vectors[absent].astype(np.float32), len(trained.inputs)
    outputs = trained.outputs
    if trained.settings["negative"]:
        outputs = np.vstack([outputs[:words], np.zeros_like(vectors), outputs[words:]])
    return replace(
        trained,
        vocabulary=Vocabulary(pa.concat_tables([trained.vocabulary.table, counts])),
        inputs=np.vstack([trained.inputs, vectors]),
        outputs=outputs,
    )
