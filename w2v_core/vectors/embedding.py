"""Trained vectors as the first layer of a PyTorch model."""

from collections.abc import Iterable, Sequence
from numbers import Integral

import numpy as np
import torch

from w2v_core.errors import UserError
from w2v_core.vectors.search import padded
from w2v_core.vectors.table import UNKNOWN_KEY, Key, VectorTable
from w2v_core.vectors.tokens import tokenize


class WordEmbedding(torch.nn.Embedding):
    """A copy of the vectors, then a row for unknown words and a zero row for padding.

    The extra rows come last, so `key_to_index` still gives each word's id. Unknown words share
    the model's <UNK> row if it has one, and otherwise start from the mean vector.

    Args:
        table: The vectors to copy.
        freeze: Whether to keep the weights out of training.

    Attributes:
        unknown_idx: The id of every word that has no vector.
        padding_idx: The id that fills the end of a short row.
    """

    def __init__(self, table: VectorTable, freeze: bool = True) -> None:
        extra = [] if UNKNOWN_KEY in table.key_to_index else [table.vectors.mean(axis=0)]
        rows = np.vstack([table.vectors, *extra, np.zeros(table.vector_size)], dtype=np.float32)
        weight = torch.from_numpy(rows)
        super().__init__(
            len(rows), table.vector_size, len(rows) - 1, _weight=weight, _freeze=freeze
        )
        self.unknown_idx = table.key_to_index.get(UNKNOWN_KEY, len(table))
        # Only the keys and text rules, so that a saved layer does not hold the vectors twice.
        no_numbers = np.empty((len(table), 0))
        self._vocabulary = table.derived(table, no_numbers)

    def ids(
        self, sentences: str | Iterable[str | Iterable[Key]], max_length: int | None = None
    ) -> torch.Tensor:
        """Raw texts or lists of tokens as one padded batch, on the device of the weights.

        Args:
            sentences: One raw text, or a batch of raw texts or lists of tokens. Raw text is cut
                as by `KeyedVectors.tokenize`; tokens are looked up as they are.
            max_length: Keep only this many tokens from the start of each.

        Returns:
            A row of ids for each text, as long as the longest. One text gives a batch of one.
        """
        if max_length is not None and not (isinstance(max_length, Integral) and max_length > 0):
            raise UserError(f"max_length must be a whole number above 0, not {max_length!r}.")
        rows = [
            [self._vocabulary.get_index(key, self.unknown_idx) for key in keys[:max_length]]
            for keys in self._token_lists([sentences] if isinstance(sentences, str) else sentences)
        ]
        batch = padded(rows, fill=self.num_embeddings - 1)
        return torch.from_numpy(batch).to(self.weight.device)

    def _token_lists(self, sentences: Iterable[str | Iterable[Key]]) -> list[Sequence[Key]]:
        """Cuts the raw texts among `sentences`, all in one call."""
        batch: list[str | list[Key]] = []
        for index, sentence in enumerate(sentences):
            if isinstance(sentence, bytes) or not isinstance(sentence, Iterable):
                raise UserError(
                    f"The item at index {index} is of type {type(sentence).__name__}. Give a str "
                    "or a list of tokens for each, and fill missing values with ''."
                )
            batch.append(sentence if isinstance(sentence, str) else list(sentence))
        cut = iter(tokenize(self._vocabulary, [text for text in batch if isinstance(text, str)]))
        return [next(cut) if isinstance(sentence, str) else sentence for sentence in batch]
