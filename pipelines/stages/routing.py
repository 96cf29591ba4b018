"""How the rows of a shuffle are split among partitions."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa

from w2v_core.records.counts import word_hash

FEWEST_BUNDLES = 64  # to keep workers busy
LARGEST_BUNDLE = 64  # shards, which have to fit in a worker's memory

Shard = TypeVar("Shard")
Routed = Iterator[tuple[int, pa.Table]]  # rows, with the partition that they go to


def partitions_for(shards: int) -> int:
    """About 16 MB of text a partition. The cap keeps messages large at terabyte scale."""
    return min(-(-shards // 4), 4096) or 1


def bundle_size(shards: int) -> int:
    """How many shards send or receive as one: every sender has a message for every receiver."""
    return min(max(shards // FEWEST_BUNDLES, 1), LARGEST_BUNDLE)


def bundles(shards: Sequence[Shard]) -> list[Sequence[Shard]]:
    size = bundle_size(len(shards))
    return [shards[start : start + size] for start in range(0, len(shards), size)]


def route(rows: pa.Table, partitions: np.ndarray) -> Routed:
    """Splits `rows` by the partition of each, keeping their order."""
    order = np.argsort(partitions, kind="stable")
    present, starts = np.unique(partitions[order], return_index=True)
    for partition, indices in zip(present, np.split(order, starts[1:]), strict=False):
        yield int(partition), rows.take(indices)


def partition_of(words: pa.ChunkedArray, partitions: int) -> np.ndarray:
    """By a hash of each word or id that is the same on every machine."""
    encoded = words.combine_chunks().dictionary_encode()
    distinct = encoded.dictionary.cast(pa.binary()).to_pylist()
    hashes = np.fromiter(map(word_hash, distinct), np.uint32)
    return (hashes % partitions).astype(np.uint16)[encoded.indices.to_numpy()]
