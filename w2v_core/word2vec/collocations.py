"""The counts behind `Phrases`: of words, and of pairs with any connector words between them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import count

import numpy as np
import pyarrow as pa

from w2v_core.records.in_memory import ScannedText
from w2v_core.text.ngrams import NGrams, count_keys, pair_keys
from w2v_core.text.shards import Sentences

SHARDS_AT_ONCE = 24  # about 17M tokens

Term = str | tuple[str, ...]  # a word, or connectors and the word after them: ("of", "england")


class Collocations:
    """A pair is a word and the term that follows it."""

    def __init__(self, terms: Iterable[Term] = (), arrays: Sequence[np.ndarray] = ()) -> None:
        """Takes what `terms` and `arrays` gave."""
        self._id_of: dict[Term, int] = defaultdict(count().__next__)
        self._ids(terms)
        counts, *pairs = arrays or np.zeros((4, 0), np.int64)
        self.counts: np.ndarray = counts  # of each term; 0 for any that has a connector
        self.pairs = NGrams(*pairs)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.counts)) + len(self.pairs.counts)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Collocations, (self.terms(), self.arrays())

    def terms(self) -> list[Term]:
        return list(self._id_of)

    def arrays(self) -> list[np.ndarray]:
        return [self.counts, *self.pairs]

    def last_word_counts(self) -> np.ndarray:
        """For each term."""
        return self.counts[self._ids(t if isinstance(t, str) else t[-1] for t in self.terms())]

    def add(self, text: ScannedText, connectors: Collection[str], most: int) -> None:
        """Beyond `most` words and pairs, the rarest pairs are dropped."""
        own_ids = self._ids(text.words)
        is_content = np.array([word not in connectors for word in text.words], bool)
        for start in range(0, len(text.shards), SHARDS_AT_ONCE):
            shards = text.shards[start : start + SHARDS_AT_ONCE]
            lengths = np.concatenate([np.diff(shard.offsets) for shard in shards])
            batch = Sentences.of_lengths(np.concatenate([shard.ids for shard in shards]), lengths)
            keys = self._pairs_in(batch, own_ids, is_content)
            self._add_pairs(count_keys(keys), most)
        self.counts = np.pad(self.counts, (0, len(self._id_of) - len(self.counts)))
        self.counts[own_ids] += text.counts * is_content

    def _ids(self, terms: Iterable[Term]) -> np.ndarray:
        return np.fromiter(map(self._id_of.__getitem__, terms), np.int32)

    def _pairs_in(
        self, shard: Sentences, own_ids: np.ndarray, is_content: np.ndarray
    ) -> np.ndarray:
        ids, places = own_ids[shard.ids], np.flatnonzero(is_content[shard.ids])
        is_last = np.zeros(len(places) + 1, bool)  # in its sentence
        is_last[np.searchsorted(places, shard.offsets) - 1] = True
        paired = np.flatnonzero(~is_last[:-1])
        firsts, lasts = places[paired], places[paired + 1]
        seconds = ids[lasts]
        # Each turn puts one more connector in front of the terms that have one left.
        growing, step = np.flatnonzero(lasts - firsts > 1), 1
        while len(growing):
            keys = pair_keys(ids[lasts[growing] - step], seconds[growing])
            encoded = pa.array(keys).dictionary_encode()
            distinct, inverse = encoded.dictionary.to_numpy(), encoded.indices.to_numpy()
            terms = self.terms()
            longer = ((terms[k >> 32], *words_of(terms[k & 0xFFFFFFFF])) for k in distinct.tolist())
            seconds[growing], step = self._ids(longer)[inverse], step + 1
            growing = growing[lasts[growing] - firsts[growing] > step]
        return pair_keys(ids[firsts], seconds)

    def _add_pairs(self, pairs: NGrams, most: int) -> None:
        if len(self.pairs.counts):
            prefixes, lasts, counts = map(np.concatenate, zip(self.pairs, pairs, strict=True))
            keys, inverse = np.unique(pair_keys(prefixes, lasts), return_inverse=True)
            pairs = NGrams.of(keys, np.bincount(inverse, counts).astype(np.int64))
        room = max(most - len(self._id_of), most // 2)  # words are never dropped
        if (excess := len(pairs.counts) - room) > 0:
            kept = pairs.counts > np.sort(pairs.counts)[:excess][-1]
            pairs = NGrams(*(column[kept] for column in pairs))
        self.pairs = pairs


def words_of(term: Term) -> tuple[str, ...]:
    return (term,) if isinstance(term, str) else term
