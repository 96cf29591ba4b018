"""Turns an edge list into seeded random walks, as DeepWalk does.

Two shuffles by node build adjacency lists in hash partitions. Each walking task then steps all its
walkers together, reading the partitions that they stand in through a bounded cache. Shuffling the
walkers instead would move every path once a step: 20 times the output for walks of 40.

A node's id is `row * partitions + partition`, where rows are in the order of the nodes' names.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.stages.routing import Routed, partition_of, route
from w2v_core.config import Settings
from w2v_core.text.shards import Sentences, TokenShard

NOWHERE = -1


class Adjacency(NamedTuple):
    names: pa.StringArray
    offsets: np.ndarray  # row i leads to neighbours[offsets[i]:offsets[i + 1]]
    neighbours: np.ndarray

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        names, lists = (column.combine_chunks() for column in table.columns)
        return cls(names, lists.offsets.to_numpy(), lists.values.to_numpy())


class Graph(NamedTuple):
    partitions: int
    load: Callable[[int], Adjacency]

    def visit(self, ids: np.ndarray) -> Iterator[tuple[Adjacency, np.ndarray, np.ndarray]]:
        """Each partition that holds some of `ids`, their indexes in `ids`, and their rows in it."""
        indexes = np.flatnonzero(ids != NOWHERE)
        rows, partitions = np.divmod(ids[indexes], self.partitions)
        nodes = pa.table({"index": indexes, "row": rows})
        for partition, here in route(nodes, partitions.astype(np.uint16)):
            yield self.load(partition), here["index"].to_numpy(), here["row"].to_numpy()


class Walks(NamedTuple):
    """Some of the walks that start in a partition. Walk `i` starts at row `i % rows`."""

    partition: int
    start: int
    stop: int


def by_target(edges: pa.Table, partitions: int, directed: bool) -> Routed:
    """An edge that is listed twice is twice as likely to be taken."""
    # In a directed graph the reverse leads from nowhere, and only makes its node known.
    origins = pa.nulls(len(edges), pa.string()) if directed else edges["target"]
    edges = pa.concat_tables([edges, pa.table([origins, edges["source"]], edges.column_names)])
    return route(edges, partition_of(edges["target"], partitions))


def number_targets(edges: pa.Table, partitions: int) -> Routed:
    """Replaces each target by its id, and sends the edge on to its source's partition."""
    names, partition = _sorted_names(edges["target"]), partition_of(edges["target"][:1], partitions)
    edges = edges.drop_null()
    ids = pc.index_in(edges["target"], names).to_numpy().astype(np.int64) * partitions + partition
    # Every node is also listed with no neighbour, so that the next step numbers them the same.
    numbered = pa.concat_tables(
        [
            pa.table({"node": edges["source"], "neighbour": ids}),
            pa.table({"node": names, "neighbour": pa.nulls(len(names), pa.int64())}),
        ]
    )
    return route(numbered, partition_of(numbered["node"], partitions))


def adjacency_lists(edges: pa.Table | None) -> tuple[pa.Table, dict[str, int]]:
    edges = edges or pa.schema({"node": pa.string(), "neighbour": pa.int64()}).empty_table()
    names, edges = _sorted_names(edges["node"]), edges.drop_null()
    rows, neighbours = pc.index_in(edges["node"], names).to_numpy(), edges["neighbour"].to_numpy()
    offsets = np.append(0, np.cumsum(np.bincount(rows, minlength=len(names))))
    lists = pa.LargeListArray.from_arrays(offsets, neighbours[np.lexsort((neighbours, rows))])
    counters = {"nodes": len(names), "one-way edges": len(edges)}
    return pa.table({"node": names, "neighbours": lists}), counters


def _sorted_names(nodes: pa.ChunkedArray) -> pa.StringArray:
    return nodes.unique().sort()


def walk(graph: Graph, walks: Walks, settings: Settings) -> tuple[TokenShard, dict[str, int]]:
    random = np.random.default_rng([settings.seed, *walks])
    rows = np.arange(walks.start, walks.stop) % len(graph.load(walks.partition).names)
    paths = np.full((settings.walk_length, len(rows)), NOWHERE)
    paths[0] = rows * graph.partitions + walks.partition
    for step in range(1, settings.walk_length):
        draws = random.random(len(rows))
        for lists, walkers, rows_here in graph.visit(paths[step - 1]):
            first = lists.offsets[rows_here]
            degrees = lists.offsets[rows_here + 1] - first
            picks = first + (draws[walkers] * degrees).astype(np.int64)
            paths[step, walkers[degrees > 0]] = lists.neighbours[picks[degrees > 0]]

    is_visit = paths.T != NOWHERE  # a directed walk ends at a node with no way out
    visits = pa.array(paths.T[is_visit]).dictionary_encode()
    found = [
        (lists.names.take(rows_here), indexes)
        for lists, indexes, rows_here in graph.visit(visits.dictionary.to_numpy())
    ]
    names, indexes = zip(*found, strict=True)
    words = pa.concat_arrays(names).take(np.argsort(np.concatenate(indexes)))
    sentences = Sentences.of_lengths(visits.indices.to_numpy(), is_visit.sum(axis=1))
    return TokenShard(words, sentences), {"walks kept": len(sentences), "tokens kept": len(visits)}
