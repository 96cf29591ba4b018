"""Applies a phrasebook to token shards: splits the accidents, then joins the phrases."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v_core.text.arrow_text import places_in, with_words
from w2v_core.text.ngrams import pair_keys
from w2v_core.text.phrasebook import Phrasebook, spelling
from w2v_core.text.shards import Sentences, TokenShard

_GOLDEN = 0.6180339887498949  # its multiples fall evenly between whole numbers, and never repeat


class Matches(NamedTuple):
    starts: np.ndarray  # places in a shard's tokens
    lengths: np.ndarray
    phrases: np.ndarray  # places in the phrasebook

    def take(self, wanted: np.ndarray) -> "Matches":
        return Matches(*(column[wanted] for column in self))


def _leftmost(starts: Iterable[int], ends: Iterable[int]) -> Iterator[int]:
    """The indices of the spans that a reader takes who goes from left to right, and never back."""
    reached = 0
    for index, (start, end) in enumerate(zip(starts, ends, strict=True)):
        if start >= reached:
            reached = end
            yield index


class Joiner:
    """Tokens that were not cut from raw text pass through it unchanged. A shard that comes out
    may list words that no longer occur."""

    def __init__(self, book: Phrasebook) -> None:
        self.keys = pa.array(map(spelling, book.phrases), pa.string())
        self._accidents = pa.array(map(spelling, book.accidents), pa.string())
        self._accident_parts = pc.split_pattern(pa.array(book.accidents, pa.string()), " ")

        # A trie over words. Its first nodes are the words, and each edge leads to one more node.
        phrases = [entry.split(" ") for entry in book.phrases]
        words = {word: node for node, word in enumerate({w for each in phrases for w in each})}
        edges: dict[int, int] = {}
        last_nodes = []
        for first, *others in phrases:
            node = words[first]
            for word in others:
                node = edges.setdefault(node << 32 | words[word], len(words) + len(edges))
            last_nodes.append(node)
        self._words, self._edges = pa.array(words, pa.string()), pa.array(edges, pa.int64())
        self._phrase_at = np.full(len(words) + len(edges), -1)
        self._phrase_at[last_nodes] = np.arange(len(phrases))

    def split(self, shard: TokenShard) -> TokenShard:
        """With each accident replaced by its words."""
        accident = places_in(shard.words, self._accidents)
        if shard.adjoins is None or (accident < 0).all():
            return shard
        ids, offsets = shard.sentences.ids.copy(), shard.sentences.offsets
        places = np.flatnonzero((accident >= 0)[ids])
        parts = self._accident_parts.take(accident[ids[places]])
        words, part_ids = with_words(shard.words, parts.values)
        firsts = parts.offsets.to_numpy()[:-1]
        ids[places] = part_ids[firsts]
        gaps = np.repeat(places + 1, parts.value_lengths().to_numpy() - 1)  # for the other parts
        ids = np.insert(ids, gaps, np.delete(part_ids, firsts))
        sentences = Sentences(ids, offsets + np.searchsorted(gaps, offsets, side="right"))
        return TokenShard(words, sentences, np.insert(shard.adjoins, gaps, True))

    def matches(self, shard: TokenShard) -> Matches:
        """Every occurrence of every phrase, also within another or overlapping it."""
        found = [Matches(*np.zeros((3, 0), np.int64))]
        if shard.adjoins is not None and len(self.keys):
            words = places_in(shard.words, self._words)[shard.sentences.ids]
            continues = np.append(shard.adjoins & (words >= 0), False)
            starts = np.flatnonzero((words >= 0) & continues[1:])
            nodes, length = words[starts], 1
            while len(starts):
                edges = places_in(pa.array(pair_keys(nodes, words[starts + length])), self._edges)
                starts, length = starts[edges >= 0], length + 1
                nodes = edges[edges >= 0] + len(self._words)
                ended = Matches(starts, np.full(len(starts), length), self._phrase_at[nodes])
                found.append(ended.take(ended.phrases >= 0))
                goes_on = continues[starts + length]
                starts, nodes = starts[goes_on], nodes[goes_on]
        return Matches(*map(np.concatenate, zip(*found, strict=True)))

    def apply(self, shard: TokenShard, share: float = 1.0) -> TokenShard:
        """Splits the accidents, and joins this `share` of the phrases: the first and longest."""
        shard = self.split(shard)
        found = self.matches(shard)
        if not len(found.starts):
            return shard
        found = found.take(np.lexsort((-found.lengths, found.starts)))
        spans = found.starts.tolist(), (found.starts + found.lengths).tolist()
        found = found.take(np.fromiter(_leftmost(*spans), np.intp))
        return self._joined(shard, found.take(found.starts * _GOLDEN % 1 < share))

    def _joined(self, shard: TokenShard, found: Matches) -> TokenShard:
        assert shard.adjoins is not None
        words, phrase_ids = with_words(shard.words, self.keys.take(found.phrases))
        ids, stays = shard.sentences.ids.copy(), np.ones(len(shard.adjoins), bool)
        ids[found.starts] = phrase_ids
        for step in range(1, found.lengths.max(initial=0)):
            stays[found.starts[found.lengths > step] + step] = False
        offsets = shard.sentences.offsets
        offsets = offsets - np.searchsorted(np.flatnonzero(~stays), offsets)
        return TokenShard(words, Sentences(ids[stays], offsets), shard.adjoins[stays])
