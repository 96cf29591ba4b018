"""Sentences as flat arrays: the form in which the corpus passes from stage to stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v_core.errors import DamagedError
from w2v_core.store.files import Bytes
from w2v_core.store.tables import from_bytes, to_bytes

Token = TypeVar("Token")


def check_ids(ids: np.ndarray, vocabulary_size: int, source: str) -> None:
    # Seen as unsigned, a negative id is a huge one.
    if ids.dtype != np.int32 or ids.view(np.uint32).max(initial=0) >= vocabulary_size:
        raise DamagedError(f"{source} has ids outside its vocabulary of {vocabulary_size:,} words.")


@dataclass(frozen=True)
class Sentences:
    """Sentence `i` is `ids[offsets[i]:offsets[i + 1]]`. With vocabulary ids it is an id shard."""

    ids: np.ndarray  # int32
    offsets: np.ndarray  # int64

    @classmethod
    def of_lengths(cls, ids: np.ndarray, lengths: np.ndarray) -> Self:
        return cls(ids, np.append(0, np.cumsum(lengths, dtype=np.int64)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def renumber(self, new_ids: np.ndarray) -> "Sentences":
        """Maps each id through `new_ids`, dropping those that map to -1 and emptied sentences."""
        ids = new_ids.astype(np.int32).take(self.ids)
        kept = ids >= 0
        offsets = self.offsets - np.searchsorted(np.flatnonzero(~kept), self.offsets)
        return Sentences(ids[kept], offsets[np.diff(offsets, prepend=-1) > 0])

    def with_ids(self, new_ids: np.ndarray) -> "Sentences":
        """Maps each id through `new_ids`."""
        return Sentences(new_ids.take(self.ids), self.offsets)

    def take(self, rows: np.ndarray) -> "Sentences":
        """The sentences with these numbers."""
        lists = self.to_arrow().take(rows)
        return Sentences(lists.values.to_numpy(), lists.offsets.to_numpy())

    def check(self, vocabulary_size: int, source: str) -> None:
        """Kernels do not check bounds, so whatever was read from storage passes through here."""
        check_ids(self.ids, vocabulary_size, source)
        if (
            self.offsets[0]
            or self.offsets[-1] != len(self.ids)
            or (np.diff(self.offsets) < 0).any()
        ):
            raise DamagedError(f"{source} is damaged: its lists overlap.")

    def split(self, tokens: list[Token]) -> list[list[Token]]:
        """Cuts a list that has an item for each id into sentences."""
        return [tokens[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    def to_arrow(self) -> pa.ListArray:
        return pa.ListArray.from_arrays(self.offsets.astype(np.int32), self.ids)

    def to_bytes(self) -> memoryview:
        return to_bytes(pa.table({"ids": self.to_arrow()}))

    @classmethod
    def from_bytes(cls, data: Bytes) -> Self:
        lists = from_bytes(data)["ids"].combine_chunks()
        return cls(lists.values.to_numpy(), lists.offsets.to_numpy().astype(np.int64))


@dataclass(frozen=True)
class TokenShard:
    """Sentences whose ids point into the shard's own list of distinct words.

    Counting and encoding then touch each distinct word once, so a new vocabulary is cheap.
    """

    words: pa.StringArray
    sentences: Sentences
    # For each token, whether it directly followed the one before it: no sentence ended and no comma
    # was dropped between them. None for tokens that were not cut here, and stay as they came.
    adjoins: np.ndarray | None = None

    @classmethod
    def from_lists(cls, tokens: pa.ListArray) -> "TokenShard":
        """Takes lists of strings as they are, leaving out null and empty ones."""
        encoded = tokens.flatten().cast(pa.string()).fill_null("").dictionary_encode()
        lengths = tokens.value_lengths().fill_null(0).to_numpy()
        shard = cls(encoded.dictionary, Sentences.of_lengths(encoded.indices.to_numpy(), lengths))
        return shard.keep(pc.not_equal(shard.words, "").to_numpy(zero_copy_only=False))

    @classmethod
    def concatenated(cls, shards: Sequence["TokenShard"]) -> "TokenShard":
        return cls._from_table(pa.concat_tables(shard.to_table() for shard in shards))

    def head(self, count: int) -> "TokenShard":
        """The first `count` sentences."""
        offsets = self.sentences.offsets[: count + 1]
        adjoins = None if self.adjoins is None else self.adjoins[: offsets[-1]]
        first = TokenShard(
            self.words, Sentences(self.sentences.ids[: offsets[-1]], offsets), adjoins
        )
        return first.keep(first.counts() > 0)

    def keep(self, wanted: np.ndarray) -> "TokenShard":
        """Only the words that the mask `wanted` selects."""
        new_ids, adjoins = np.where(wanted, np.cumsum(wanted) - 1, -1), self.adjoins
        if adjoins is not None:
            is_kept = wanted.take(self.sentences.ids)
            adjoins = (adjoins & np.roll(is_kept, 1))[is_kept]
        return TokenShard(self.words.filter(wanted), self.sentences.renumber(new_ids), adjoins)

    def counts(self) -> np.ndarray:
        return np.bincount(self.sentences.ids, minlength=len(self.words))

    def to_lists(self) -> list[list[str]]:
        words = self.words.to_numpy(zero_copy_only=False)  # one Python string for each word
        return self.sentences.split(words[self.sentences.ids].tolist())

    def to_lines(self) -> list[str]:
        """A sentence a line. A term that was cut here has underscores, to show where it ends."""
        words = self.words if self.adjoins is None else pc.replace_substring(self.words, " ", "_")
        offsets = self.sentences.offsets.astype(np.int32)
        lists = pa.ListArray.from_arrays(offsets, words.take(self.sentences.ids))
        lines: list[str] = pc.binary_join(lists, " ").to_pylist()
        return lines

    def to_table(self) -> pa.Table:
        tokens = pa.DictionaryArray.from_arrays(self.sentences.ids, self.words)
        offsets = self.sentences.offsets.astype(np.int32)
        columns = {"tokens": tokens, "adjoins": self.adjoins}
        return pa.table(
            {k: pa.ListArray.from_arrays(offsets, v) for k, v in columns.items() if v is not None}
        )

    def to_bytes(self) -> memoryview:
        return to_bytes(self.to_table())

    @classmethod
    def from_bytes(cls, data: Bytes) -> Self:
        return cls._from_table(from_bytes(data))

    @classmethod
    def _from_table(cls, table: pa.Table) -> Self:
        lists, adjoins = table["tokens"].combine_chunks(), None
        ids, offsets = lists.values.indices.to_numpy(), lists.offsets.to_numpy().astype(np.int64)
        if "adjoins" in table.column_names:
            adjoins = np.asarray(table["adjoins"].combine_chunks().values)
        return cls(lists.values.dictionary, Sentences(ids, offsets), adjoins)
