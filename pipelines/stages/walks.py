"""Turns an edge list into seeded random walks, as DeepWalk does.

Two shuffles by node build adjacency lists in hash partitions. Each walking task then steps all its
walkers together, reading the partitions that they stand in through a bounded cache. Shuffling the
walkers instead would move every path once a step: 20 times the output for walks of 40.

A node's id is `row * partitions + partition`, where rows are in the order of the nodes' names.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.readers import Unit
from pipelines.stages.clean import TOKENS
from pipelines.stages.rows import partition_of, read_rows
from pipelines.stages.stage import Job, Routed, bundles, checksums, partitions_for, route
from w2v_core.config import Settings
from w2v_core.store.files import Store, StoredFile, fingerprint
from w2v_core.store.manifest import PartWriter
from w2v_core.store.tables import from_bytes, to_bytes
from w2v_core.text.shards import Sentences, TokenShard

ADJACENCY = "adjacency.arrow"
TOKENS_A_TASK = 1_000_000  # about as many as a shard of text has
CACHED_PARTITIONS = 32  # of about a million edges, or 20 MB, each
NOWHERE = -1


class Adjacency(NamedTuple):
    names: pa.StringArray
    offsets: np.ndarray  # row i leads to neighbours[offsets[i]:offsets[i + 1]]
    neighbours: np.ndarray


class Walks(NamedTuple):
    """Some of the walks that start in a partition. Walk `i` starts at row `i % rows`."""

    partition: int
    start: int
    stop: int


def random_walks(job: Job, units: list[Unit]) -> list[StoredFile]:
    """Returns token shards. An edge that is listed twice is twice as likely to be taken."""
    settings, shards = job.settings, read_rows(job, units)
    if not shards:
        return []
    partitions = partitions_for(len(shards))
    steps = (
        partial(_by_target, job.store, partitions, settings.directed),
        partial(_number_targets, partitions),
        _write_adjacency,
    )
    about = {"settings": settings.of_stages("read")}
    key = fingerprint(checksums(shards), settings.directed)
    graph = job.shuffle("graph", bundles(shards), steps, key, partitions, about)

    files, per_task = graph.files(ADJACENCY), max(TOKENS_A_TASK // settings.walk_length, 1)
    key = fingerprint(checksums(files), settings.walks, settings.walk_length, settings.seed)
    totals = [part.counters["nodes"] * settings.walks for part in graph.parts]
    tasks = [
        (fingerprint(key, partition, start), Walks(partition, start, min(start + per_task, total)))
        for partition, total in enumerate(totals)
        for start in range(0, total, per_task)
    ]
    return job.map("segment", partial(_write_walks, settings, files), tasks, about).files(TOKENS)


def _by_target(
    store: Store, partitions: int, directed: bool, files: Sequence[StoredFile]
) -> Routed:
    for file in files:
        edges = from_bytes(store.read(file))
        # In a directed graph the reverse leads from nowhere, and only makes its node known.
        origins = pa.nulls(len(edges), pa.string()) if directed else edges["target"]
        edges = pa.concat_tables([edges, pa.table([origins, edges["source"]], edges.column_names)])
        yield from route(edges, partition_of(edges["target"], partitions))


def _number_targets(partitions: int, _partition: int, edges: pa.Table) -> Routed:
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


def _write_adjacency(writer: PartWriter, edges: pa.Table | None) -> None:
    edges = edges or pa.schema({"node": pa.string(), "neighbour": pa.int64()}).empty_table()
    names, edges = _sorted_names(edges["node"]), edges.drop_null()
    rows, neighbours = pc.index_in(edges["node"], names).to_numpy(), edges["neighbour"].to_numpy()
    offsets = np.append(0, np.cumsum(np.bincount(rows, minlength=len(names))))
    lists = pa.LargeListArray.from_arrays(offsets, neighbours[np.lexsort((neighbours, rows))])
    writer.write(ADJACENCY, to_bytes(pa.table({"node": names, "neighbours": lists})))
    writer.count({"nodes": len(names), "one-way edges": len(edges)})


def _sorted_names(nodes: pa.ChunkedArray) -> pa.StringArray:
    return nodes.unique().sort()


def _write_walks(
    settings: Settings, files: list[StoredFile], writer: PartWriter, walks: Walks
) -> None:
    folder, random = writer.store.url, np.random.default_rng([settings.seed, *walks])
    rows = np.arange(walks.start, walks.stop) % len(_load(folder, files[walks.partition]).names)
    paths = np.full((settings.walk_length, len(rows)), NOWHERE)
    paths[0] = rows * len(files) + walks.partition
    for step in range(1, settings.walk_length):
        draws = random.random(len(rows))
        for graph, walkers, rows_here in _visit(folder, files, paths[step - 1]):
            first = graph.offsets[rows_here]
            degrees = graph.offsets[rows_here + 1] - first
            picks = first + (draws[walkers] * degrees).astype(np.int64)
            paths[step, walkers[degrees > 0]] = graph.neighbours[picks[degrees > 0]]

    is_visit = paths.T != NOWHERE  # a directed walk ends at a node with no way out
    visits = pa.array(paths.T[is_visit]).dictionary_encode()
    found = [
        (graph.names.take(rows_here), indexes)
        for graph, indexes, rows_here in _visit(folder, files, visits.dictionary.to_numpy())
    ]
    names, indexes = zip(*found, strict=True)
    words = pa.concat_arrays(names).take(np.argsort(np.concatenate(indexes)))
    sentences = Sentences.of_lengths(visits.indices.to_numpy(), is_visit.sum(axis=1))
    writer.write(TOKENS, TokenShard(words, sentences).to_bytes())
    writer.count({"walks kept": len(sentences), "tokens kept": len(visits)})


def _visit(
    folder: str, files: list[StoredFile], ids: np.ndarray
) -> Iterator[tuple[Adjacency, np.ndarray, np.ndarray]]:
    """Yields each partition that holds some of `ids`, their indexes there, and their rows in it."""
    indexes = np.flatnonzero(ids != NOWHERE)
    rows, partitions = np.divmod(ids[indexes], len(files))
    nodes = pa.table({"index": indexes, "row": rows})
    for partition, here in route(nodes, partitions.astype(np.uint16)):
        yield _load(folder, files[partition]), here["index"].to_numpy(), here["row"].to_numpy()


@lru_cache(maxsize=CACHED_PARTITIONS)
def _load(folder: str, file: StoredFile) -> Adjacency:
    table = from_bytes(Store(folder).read(file))
    names, lists = (column.combine_chunks() for column in table.columns)
    return Adjacency(names, lists.offsets.to_numpy(), lists.values.to_numpy())
