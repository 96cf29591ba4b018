"""The vocabulary, and which words enter it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.store.files import Bytes

COUNTS = pa.schema([("token", pa.string()), ("count", pa.int64())])


def most_frequent(counts: pa.Table, settings: Settings) -> pa.Table:
    """Applies --min-count, then --max-vocab. Equal counts rank by code point."""
    frequent = counts.filter(counts["count"].to_numpy() >= settings.min_count)
    ranked = frequent.sort_by([("count", "descending"), ("token", "ascending")])
    return ranked.slice(0, settings.max_vocab or None)


def require_trainable(size: int, distinct: int, settings: Settings) -> None:
    """Negative sampling and a Huffman tree both need two words."""
    if size >= 2:
        return
    if distinct < 2:
        raise UserError(f"The corpus has {distinct} distinct words. Give it more text.")
    if settings.max_vocab == 1:
        raise UserError("--max-vocab 1 leaves nothing to compare a word with. Raise it.")
    raise UserError(
        f"The vocabulary is too small: {size} of the {distinct:,} distinct words reach "
        f"--min-count {settings.min_count}. Lower --min-count, or add text."
    )


@dataclass(frozen=True)
class Vocabulary:
    """Words with their counts. A word's id is its rank.

    Attributes:
        table: The columns `token` and `count`, the most frequent word first.
    """

    table: pa.Table

    def __len__(self) -> int:
        return len(self.table)

    @property
    def words(self) -> list[str]:
        """By id."""
        words: list[str] = self.table["token"].to_pylist()
        return words

    @property
    def counts(self) -> np.ndarray:
        """By id."""
        return np.asarray(self.table["count"].to_numpy())

    def to_bytes(self) -> memoryview:
        """A Parquet file."""
        sink = pa.BufferOutputStream()
        pq.write_table(self.table.combine_chunks(), sink, use_dictionary=False)
        return memoryview(sink.getvalue())

    @classmethod
    def from_bytes(cls, data: Bytes) -> Self:
        """Reads a Parquet file.

        Args:
            data: What `to_bytes` gave.
        """
        return cls(pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False))
