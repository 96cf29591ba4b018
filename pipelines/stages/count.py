"""Counts words with a distributed combine, and ranks them into the vocabulary.

Each worker sums its own counts, and sends each word's sum to the partition of its hash. No one
place holds all the distinct words: only those that can enter the vocabulary meet.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from pipelines.stages.routing import Routed, partition_of, route
from w2v_core.config import Settings
from w2v_core.records.vocabulary import COUNTS, Vocabulary, most_frequent
from w2v_core.text.joining import Joiner
from w2v_core.text.shards import TokenShard


def count_words(shards: Iterable[TokenShard]) -> pa.Table:
    tables = [pa.table([shard.words, shard.counts()], schema=COUNTS) for shard in shards]
    return summed(pa.concat_tables(tables)) if len(tables) > 1 else tables[0]


def count_words_and_phrases(shards: Iterable[TokenShard], joiner: Joiner) -> pa.Table:
    """A word within a phrase counts for both, so that no phrase costs a word its vector."""
    phrases = np.zeros(len(joiner.keys), np.int64)
    tables = []
    for shard in map(joiner.split, shards):
        tables.append(count_words([shard]))
        phrases += np.bincount(joiner.matches(shard).phrases, minlength=len(phrases))
    counts = summed(pa.concat_tables([*tables, pa.table([joiner.keys, phrases], schema=COUNTS)]))
    return counts.filter(counts["count"].to_numpy() > 0)


def by_word(counts: pa.Table, partitions: int) -> Routed:
    return route(counts, partition_of(counts["token"], partitions))


def summed(counts: pa.Table) -> pa.Table:
    sums = counts.group_by("token", use_threads=False).aggregate([("count", "sum")])
    return pa.table([sums["token"], sums["count_sum"]], schema=COUNTS)


def totals_of(counts: pa.Table | None) -> tuple[pa.Table, dict[str, int]]:
    """Each word of a partition once, in order, and the counters."""
    totals = summed(counts or COUNTS.empty_table()).sort_by("token")
    tokens = int(totals["count"].to_numpy().sum())
    return totals, {"tokens read": tokens, "distinct words": len(totals)}


def rank(candidates: pa.Table | None, settings: Settings) -> tuple[Vocabulary, dict[str, int]]:
    """`candidates` are the most frequent words of every partition."""
    vocabulary = Vocabulary(most_frequent(candidates or COUNTS.empty_table(), settings))
    return vocabulary, {"words kept": len(vocabulary)}
