"""Trained vectors as the first layer of a PyTorch model."""

from collections.abc import Iterable

import numpy as np
import torch

from w2v_core.vectors.search import padded
from w2v_core.vectors.table import UNKNOWN_KEY, Key, VectorTable


class WordEmbedding(torch.nn.Embedding):
    """A copy of the vectors, then a row for unknown words and a zero row for padding.

    The extra rows come last, so `key_to_index` still gives each word's id. Unknown words share
    the model's <UNK> row if it has one, and otherwise start from the mean vector.
    """

    def __init__(self, table: VectorTable, freeze: bool = True) -> None:
        extra = [] if UNKNOWN_KEY in table.key_to_index else [table.vectors.mean(axis=0)]
        rows = np.vstack([table.vectors, *extra, np.zeros(table.vector_size)], dtype=np.float32)
        weight = torch.from_numpy(rows)
        super().__init__(
            len(rows), table.vector_size, len(rows) - 1, _weight=weight, _freeze=freeze
        )
        self.unknown_idx = table.key_to_index.get(UNKNOWN_KEY, len(table))
        # Keys without numbers: the layer is saved with its model, and should hold one copy.
        no_numbers = np.empty((len(table), 0))
        self._vocabulary = VectorTable.from_arrays(table, no_numbers, rules=table.rules)

    def ids(self, sentences: Iterable[Iterable[Key]]) -> torch.Tensor:
        """Lists of tokens as one padded batch, on the device of the weights."""
        rows = [[self._vocabulary.get_index(key, self.unknown_idx) for key in s] for s in sentences]
        batch = padded(rows, fill=self.num_embeddings - 1)
        return torch.from_numpy(batch).to(self.weight.device)
