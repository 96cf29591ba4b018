"""A vector for a text: the mean of its words' vectors."""

import uuid
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.text.hidden import strip_hidden
from w2v_core.text.rules import TextRules
from w2v_core.vectors.table import VectorTable

if TYPE_CHECKING:
    from w2v_core.text.tokenize import Tokenizer

SIF_SMOOTHING = 1e-3  # `a` in a / (a + frequency), from Arora, Liang and Ma (2017)


@lru_cache(maxsize=4)
def tokenizer_for(rules: TextRules) -> "Tokenizer":
    from w2v_core.text.tokenize import Tokenizer  # loads a segmenter's dictionary

    return Tokenizer(rules)


def tokenize(table: VectorTable, texts: Sequence[str]) -> list[list[str]]:
    """Cuts each text as the corpus was cut.

    Vectors with no rules do not say how that was. Their texts are split at white space, and what
    is then no key is cut by the default rules, so that other tools' vectors work on raw text too.
    """
    if table.rules:
        return _cut(table.rules, texts)
    pieces = [text.split() for text in texts]
    unknown = [piece for piece in dict.fromkeys(chain(*pieces)) if piece not in table]
    cuts = dict(zip(unknown, _cut(TextRules(Settings()), unknown), strict=True))
    return [[token for piece in text for token in cuts.get(piece, [piece])] for text in pieces]


def mean_vectors(table: VectorTable, texts: Sequence[Sequence[str]], weighting: str) -> np.ndarray:
    """A row for each list of tokens; zeros where none has a vector."""
    weights = _weights(table, weighting)
    means = np.zeros((len(texts), table.vector_size), np.float32)
    for mean, tokens in zip(means, texts, strict=True):
        if len(rows := table.known_rows(tokens)):
            mean[:] = weights[rows] @ table.vectors[rows] / weights[rows].sum()
    return means


def _weights(table: VectorTable, weighting: str) -> np.ndarray:
    if weighting == "mean":
        return np.broadcast_to(np.float32(1), len(table))
    if weighting != "frequency":
        raise UserError(f"weighting must be 'mean' or 'frequency', not {weighting!r}.")
    if table.counts is None or not table.counts.any():
        raise UserError("These vectors have no counts to weight by. Use weighting='mean'.")
    return SIF_SMOOTHING / (SIF_SMOOTHING + table.counts / table.counts.sum())


def _cut(rules: TextRules, texts: Sequence[str]) -> list[list[str]]:
    """One call for all texts, since a call costs as much as cutting a few kilobytes."""
    if not texts:
        return []
    boundary = f"x{uuid.uuid4().hex}"  # a word that no rule changes and no text contains
    cut: list[list[str]] = [[]]
    shown = map(strip_hidden, texts) if rules.settings.strip_html else texts
    for sentence in tokenizer_for(rules).sentences(f"\n{boundary}\n".join(shown)):
        if sentence == [boundary]:
            cut.append([])
        else:
            cut[-1] += sentence
    return cut
