"""Replaces tokens with their ids in the vocabulary, dropping the words that are not in it."""

from functools import cached_property
from itertools import repeat

import numpy as np

from w2v_core.records.vocabulary import Vocabulary
from w2v_core.text.arrow_text import places_in
from w2v_core.text.joining import Joiner
from w2v_core.text.phrasebook import JOINED_SHARE, Phrasebook
from w2v_core.text.shards import Sentences, TokenShard

# Arrow hashes the whole vocabulary for each look-up, but each word about this many times faster.
ARROWS_LEAD = 10


class Encoder:
    def __init__(self, vocabulary: Vocabulary, phrasebook: Phrasebook) -> None:
        self._vocabulary = vocabulary
        self._joiner = Joiner(phrasebook.within(self._id_of) if phrasebook else phrasebook)

    def with_phrases(self, shard: TokenShard) -> TokenShard:
        return self._joiner.apply(shard, JOINED_SHARE)

    def ids_of(self, shard: TokenShard) -> np.ndarray:
        """For each of the shard's distinct words, its id or -1."""
        if len(self._vocabulary) < ARROWS_LEAD * len(shard.words):
            return places_in(shard.words, self._vocabulary.table["token"])
        return np.fromiter(map(self._id_of.get, shard.words.to_pylist(), repeat(-1)), np.int32)

    @cached_property
    def _id_of(self) -> dict[str, int]:
        return {word: rank for rank, word in enumerate(self._vocabulary.words)}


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
