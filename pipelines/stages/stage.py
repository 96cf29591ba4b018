"""What all stages share: run the tasks that are not yet done, then commit a manifest.

Stages are plain functions that do not import Beam. A runner wraps them in a `PTransform` only
when there is work, so that worker processes stay small and an idle run ends at once.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from pipelines.stages.versions import essentials, require_same_code, versioned
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.store.files import Store, StoredFile
from w2v_core.store.manifest import Manifest, PartWriter, finished_parts

log = logging.getLogger(__name__)
Task = TypeVar("Task")

Routed = Iterator[tuple[int, pa.Table]]  # rows, with the partition that they go to
Scatter = Callable[[Any], Routed]
Regroup = Callable[[int, pa.Table], Routed]  # takes a partition's number and rows
Gather = Callable[[PartWriter, pa.Table | None], None]


@dataclass(frozen=True)
class Flow:
    """A stage's dataflow: `steps[0]` takes each input, and a shuffle precedes every later step.

    A later step takes a partition's number and all its rows, in no fixed order. The last is
    called for each of `partitions` numbers, with None if no rows went there.
    """

    inputs: Sequence[Any]
    steps: Sequence[Callable[..., Routed | None]]
    partitions: int = 0


class Runner(Protocol):
    def run(self, stage: str, flow: Flow) -> int:
        """Runs a flow to its end. Returns the bytes that it shuffled, or 0 if they are unknown."""


@dataclass(frozen=True)
class Job:
    store: Store
    settings: Settings
    runner: Runner

    def map(
        self,
        stage: str,
        build: Callable[[PartWriter, Task], None],
        tasks: Sequence[tuple[str, Task]],
        about: dict[str, Any],
    ) -> Manifest:
        """Builds one part from each (key, task), leaving out the keys that are finished."""
        tasks = [(versioned(stage, key), task) for key, task in tasks]

        def flow(missing: set[str]) -> Flow:
            inputs = [(key, task) for key, task in dict(tasks).items() if key in missing]
            return Flow(inputs, [partial(_build_part, self.store, stage, essentials(), build)])

        return self._complete(stage, [key for key, _ in tasks], flow, about)

    def shuffle(
        self,
        stage: str,
        inputs: Sequence[Any],
        steps: tuple[Scatter, *tuple[Regroup, ...], Gather],
        key: str,
        partitions: int,
        about: dict[str, Any],
    ) -> Manifest:
        """Routes rows from `inputs` through `steps`. The last builds one part a partition."""
        scatter, *regroups, gather = steps
        key = versioned(stage, key)
        finish = partial(_gather_part, self.store, stage, essentials(), key, gather)
        flow = Flow(inputs, [scatter, *regroups, finish], partitions)
        keys = [_partition_key(key, partition) for partition in range(partitions)]
        return self._complete(stage, keys, lambda _: flow, about)

    def _complete(
        self, stage: str, keys: list[str], flow: Callable[[set[str]], Flow], about: dict[str, Any]
    ) -> Manifest:
        start, shuffled = time.perf_counter(), 0
        parts = finished_parts(self.store, stage, keys)
        if missing := set(keys) - parts.keys():
            shuffled = self.runner.run(stage, flow(missing))
            parts = finished_parts(self.store, stage, keys)
        if lost := set(keys) - parts.keys():
            raise UserError(
                f"The {stage} stage ended without {len(lost)} of its parts in {self.store.url}. "
                "Check that all workers can write to that same folder, and run again."
            )
        manifest = Manifest(stage, [parts[key] for key in keys], about)
        manifest.commit(self.store)
        if missing:
            counters = manifest.counters + Counter({"bytes shuffled": shuffled})
            summary = ", ".join(f"{count:,} {name}" for name, count in counters.items())
            log.info("%s (%.1f s): %s", stage, time.perf_counter() - start, summary or "nothing")
        else:
            log.info("%s: up to date", stage)
        return manifest


def partitions_for(shards: int) -> int:
    """About 16 MB of text a partition. The cap keeps messages large at terabyte scale."""
    return min(-(-shards // 4), 4096) or 1


def bundles(shards: Sequence[Task]) -> list[Sequence[Task]]:
    """Groups the inputs of a shuffle, since each sends a message to every partition."""
    size = min(max(len(shards) // 64, 1), 64)
    return [shards[start : start + size] for start in range(0, len(shards), size)]


def route(rows: pa.Table, partitions: np.ndarray) -> Routed:
    """Splits `rows` by the partition of each, keeping their order."""
    order = np.argsort(partitions, kind="stable")
    present, starts = np.unique(partitions[order], return_index=True)
    for partition, indices in zip(present, np.split(order, starts[1:]), strict=False):
        yield int(partition), rows.take(indices)


def checksums(files: Iterable[StoredFile]) -> list[str]:
    return [file.checksum for file in files]


def _partition_key(key: str, partition: int) -> str:
    return f"{partition:05}-{key}"


def _build_part(
    store: Store,
    stage: str,
    code: str,
    build: Callable[[PartWriter, Task], None],
    work: tuple[str, Task],
) -> None:
    require_same_code(code)
    writer = PartWriter(store, stage, work[0])
    build(writer, work[1])
    writer.finish()


def _gather_part(
    store: Store,
    stage: str,
    code: str,
    key: str,
    gather: Gather,
    partition: int,
    rows: pa.Table | None,
) -> None:
    _build_part(store, stage, code, gather, (_partition_key(key, partition), rows))
