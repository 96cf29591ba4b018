"""The stages that make token shards of rows: sessions of an event log, and walks on a graph."""

from collections.abc import Sequence
from functools import lru_cache, partial

import pyarrow as pa

from pipelines.readers.durations import nanoseconds
from pipelines.stages.clean import ROWS, TOKENS
from pipelines.stages.events import by_user, sessions
from pipelines.stages.routing import bundles, partitions_for
from pipelines.stages.stored.flow import Flow, Outputs, Plan, Run, Step, map_flow, map_plan
from pipelines.stages.walks import (
    Adjacency,
    Graph,
    Walks,
    adjacency_lists,
    by_target,
    number_targets,
    walk,
)
from w2v_core.config import Settings
from w2v_core.store.files import Store, StoredFile, fingerprint
from w2v_core.store.manifest import PartWriter
from w2v_core.store.tables import from_bytes, to_bytes

TOKENS_A_TASK = 1_000_000  # of walks: about as many as a shard of text has
CACHED_PARTITIONS = 32  # of a graph: about a million edges, or 20 MB, each

Bundle = tuple[Sequence[tuple[int, StoredFile]], int]  # numbered shards, and how many partitions


def _bundled_rows(run: Run, stage: str) -> tuple[list[Bundle], list[str]]:
    """The tasks of a first step, and the keys of the partitions."""
    shards = run.manifest("clean").files(ROWS)
    keys = run.partition_keys(stage, shards, partitions_for(len(shards)))
    return [(bundle, len(keys)) for bundle in bundles(list(enumerate(shards)))], keys


def sessions_flow(settings: Settings) -> Flow:
    gap = nanoseconds(settings.session_gap) if settings.session_gap else None
    steps = [Step("Send by user", _by_user), Step("Cut at pauses", partial(_write_sessions, gap))]
    return Flow("sessions", _plan_sessions, steps)


def _plan_sessions(run: Run) -> Plan:
    sending, keys = _bundled_rows(run, "sessions")
    return Plan(keys, lambda _: [sending, keys])


def _by_user(run: Run, task: Bundle) -> Outputs:
    shards, partitions = task
    for number, file in shards:
        yield from by_user(number, run.table(file), partitions)


def _write_sessions(gap: int | None, run: Run, key: str, events: pa.Table | None) -> Outputs:
    writer = PartWriter(run.store, "sessions", key)
    if events:
        shard, counters = sessions(events, gap)
        writer.write(TOKENS, shard.to_bytes())
        writer.count(counters)
    yield writer.part


def _plan_graph(run: Run) -> Plan:
    sending, keys = _bundled_rows(run, "graph")
    return Plan(keys, lambda _: [sending, [len(keys)] * len(keys), keys])


def _by_target(run: Run, task: Bundle) -> Outputs:
    shards, partitions = task
    for _, file in shards:
        yield from by_target(run.table(file), partitions, run.settings.directed)


def _number_targets(_run: Run, partitions: int, edges: pa.Table | None) -> Outputs:
    if edges:
        yield from number_targets(edges, partitions)


def _write_adjacency(run: Run, key: str, edges: pa.Table | None) -> Outputs:
    writer, (lists, counters) = PartWriter(run.store, "graph", key), adjacency_lists(edges)
    writer.write("adjacency.arrow", to_bytes(lists))
    writer.count(counters)
    yield writer.part


def _plan_walks(run: Run) -> Plan:
    graph, per_task = run.manifest("graph"), max(TOKENS_A_TASK // run.settings.walk_length, 1)
    totals = [part.counters["nodes"] * run.settings.walks for part in graph.parts]
    tasks = [
        Walks(partition, start, min(start + per_task, total))
        for partition, total in enumerate(totals)
        for start in range(0, total, per_task)
    ]
    files = graph.files()
    whole = fingerprint([file.checksum for file in files])
    keys = run.keys("walks", ((whole, walks) for walks in tasks))
    return map_plan(keys, ((files, walks) for walks in tasks))


def _write_walks(run: Run, writer: PartWriter, task: tuple[list[StoredFile], Walks]) -> None:
    files, walks = task
    graph = Graph(len(files), lambda partition: _load(run.store.url, files[partition]))
    shard, counters = walk(graph, walks, run.settings)
    writer.write(TOKENS, shard.to_bytes())
    writer.count(counters)


@lru_cache(maxsize=CACHED_PARTITIONS)
def _load(folder: str, file: StoredFile) -> Adjacency:
    return Adjacency.of(from_bytes(Store(folder).read(file)))


GRAPH = Flow(
    "graph",
    _plan_graph,
    [
        Step("Send by target", _by_target),
        Step("Number nodes", _number_targets),
        Step("List neighbours", _write_adjacency),
    ],
)
WALKS = map_flow("walks", _plan_walks, _write_walks)
