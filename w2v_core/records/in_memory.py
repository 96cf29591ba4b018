"""Sentences that a Python program hands over, read once and held as ids."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import Any, Self

import fsspec
import numpy as np

from w2v_core.errors import UserError
from w2v_core.records.corpus import Corpus
from w2v_core.records.interning import interned
from w2v_core.store.keys import plain
from w2v_core.text.decoding import encoding_for_all
from w2v_core.text.shards import Sentences

_SAMPLE_BYTES = 1 << 20


class LineSentence:
    """The lines of a text file, each split on whitespace. It can be iterated many times.

    Args:
        source: A path or URL. The encoding is detected, and a suffix such as `.gz` decompresses.
        limit: Read only this many of the first lines.
    """

    def __init__(self, source: str | os.PathLike[str], *, limit: int | None = None) -> None:
        self.source, self.limit = os.fspath(source), limit

    def __iter__(self) -> Iterator[list[str]]:
        with fsspec.open(self.source, compression="infer", expand=False) as file:
            encoding = encoding_for_all(file.read(_SAMPLE_BYTES), self.source)
        with fsspec.open(self.source, "rt", "infer", encoding, expand=False) as lines:
            try:
                yield from filter(None, map(str.split, islice(lines, self.limit)))
            except UnicodeDecodeError as error:
                raise UserError(
                    f"{self.source} is not all {encoding}. Save it as UTF-8."
                ) from error


@dataclass(frozen=True)
class ScannedText:
    """Shards whose ids point into `words`, which are in the order of their first use."""

    words: list[Any]
    shards: list[Sentences]

    @classmethod
    def of(cls, sentences: Iterable[Iterable[Hashable]]) -> Self:
        if isinstance(sentences, str | os.PathLike):
            raise UserError("Sentences must be lists of tokens. Give a path as corpus_file.")
        id_of: dict[Hashable, int] = defaultdict(count().__next__)
        shards: list[Sentences] = []
        for keys, its_shards in interned(sentences):
            try:
                ids = np.fromiter(map(id_of.__getitem__, keys), np.int32, len(keys))
            except TypeError as error:
                raise UserError(
                    f"A token cannot be a key ({error}). Give each sentence as one flat list of "
                    "strings, numbers, bytes or tuples of them."
                ) from None
            shards += [shard.with_ids(ids) for shard in its_shards]
        return cls(list(map(plain, id_of)), shards)

    @property
    def sentence_count(self) -> int:
        return sum(map(len, self.shards))

    @property
    def token_count(self) -> int:
        return sum(len(shard.ids) for shard in self.shards)

    @cached_property
    def counts(self) -> np.ndarray:
        counts = np.zeros(len(self.words), np.int64)
        for shard in self.shards:
            counts += np.bincount(shard.ids, minlength=len(counts))
        return counts

    def frequencies(self) -> dict[Any, int]:
        return dict(zip(self.words, self.counts.tolist(), strict=True))

    def corpus(self, id_of: Mapping[Any, int], counts: np.ndarray) -> Corpus:
        """The text in a vocabulary's ids, without the words that it lacks."""
        new_ids = np.array([id_of.get(word, -1) for word in self.words], np.int32)
        shards = [shard.renumber(new_ids) for shard in self.shards]
        present = np.zeros(len(counts), np.int64)
        present[new_ids[new_ids >= 0]] = self.counts[new_ids >= 0]
        return Corpus(counts, [len(shard.ids) for shard in shards], shards.__getitem__, present)
