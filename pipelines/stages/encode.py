"""Replaces tokens with their ids in the vocabulary, dropping the words that are not in it."""

import numpy as np

from w2v_core.records.vocabulary import Vocabulary
from w2v_core.text.joining import Joiner
from w2v_core.text.phrasebook import JOINED_SHARE, Phrasebook
from w2v_core.text.shards import Sentences, TokenShard


class Encoder:
    def __init__(self, vocabulary: Vocabulary, phrasebook: Phrasebook) -> None:
        self._id_of = {word: rank for rank, word in enumerate(vocabulary.words)}
        self._joiner = Joiner(phrasebook.within(self._id_of))

    def with_phrases(self, shard: TokenShard) -> TokenShard:
        return self._joiner.apply(shard, JOINED_SHARE)

    def ids_of(self, shard: TokenShard) -> np.ndarray:
        """For each of the shard's distinct words, its id or -1."""
        return np.array([self._id_of.get(word, -1) for word in shard.words.to_pylist()], np.int32)


def encode(shard: TokenShard, ids: np.ndarray) -> tuple[Sentences, dict[str, int]]:
    """`ids` are those of `Encoder.ids_of`."""
    encoded = shard.sentences.renumber(ids)
    read = len(shard.sentences.ids)
    rare = read - len(encoded.ids)
    return encoded, {"tokens read": read, "dropped: rare word": rare, **id_counters(encoded)}


def id_counters(encoded: Sentences) -> dict[str, int]:
    return {
        "tokens kept": len(encoded.ids),
        "sentences kept": len(encoded),
        "one-word sentences": int(np.count_nonzero(np.diff(encoded.offsets) == 1)),
    }
