"""A vector for a text: the mean of its words' vectors."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.text.rules import TextRules
from w2v_core.vectors.table import VectorTable
from w2v_core.vectors.tokens import require_texts, tokenize, tokenizer_for

SIF_SMOOTHING = 1e-3  # `a` in a / (a + frequency), from Arora, Liang and Ma (2017)


def tokens_to_average(table: VectorTable, texts: Iterable[str]) -> list[list[str]]:
    """The tokens of each text, with as many of them known as the table allows.

    Without text rules, a piece between spaces that is no key is cut by the default rules. It would
    otherwise add nothing to the mean, and other tools' vectors could not be used on raw text.
    """
    if table.rules:
        return tokenize(table, texts)
    pieces = [text.split() for text in require_texts(texts)]
    unknown = [piece for piece in dict.fromkeys(chain(*pieces)) if piece not in table]
    tokens = tokenizer_for(TextRules(Settings())).tokens(unknown) if unknown else []
    cuts = dict(zip(unknown, tokens, strict=True))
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
