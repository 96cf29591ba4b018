"""The driver's side of every stage: have its missing parts built, then commit its manifest."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

from pipelines.stages.stored.flow import Flow, Run
from pipelines.stages.stored.versions import installed_code
from w2v_core.config import Settings
from w2v_core.records.index import write_index
from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest, Part, finished_parts

log = logging.getLogger(__name__)

ListTasks = Callable[[], Sequence[Sequence[Any]]]  # a list for each step


class Outcome(NamedTuple):
    """What a runner can tell of its work. The rest is read from receipts."""

    parts: Sequence[Part] = ()
    bytes_shuffled: int = 0
    later_stages: int = 0  # how many more it has built, for which no time of their own is known


class Runner(Protocol):
    @property
    def slots(self) -> int:
        """About how many tasks it runs at once."""

    def build(self, run: Run, flows: Sequence[Flow], tasks: ListTasks) -> Outcome:
        """Builds the first of `flows`, whose work `tasks` lists, and may go on to the others."""


@dataclass(frozen=True)
class Job:
    store: Store
    settings: Settings
    runner: Runner

    def complete(self, *flows: Flow, committed: Callable[[Manifest], None] | None = None) -> None:
        """Brings the stages up to date in turn, and shows each manifest to `committed`."""
        run = Run(self.store, self.settings, installed_code(), self.runner.slots)
        built_until = 0
        for index, flow in enumerate(flows):
            start, plan, outcome = time.perf_counter(), flow.plan(run), None
            parts = finished_parts(self.store, flow.name, plan.keys)
            if missing := set(plan.keys) - parts.keys():
                outcome = self.runner.build(run, flows[index:], partial(plan.tasks, missing))
                known = [*parts.values(), *outcome.parts]
                parts = finished_parts(self.store, flow.name, plan.keys, known)
                built_until = index + 1 + outcome.later_stages
            manifest = run.assemble(flow.name, plan.keys, plan.about, parts)
            manifest.commit(self.store)
            write_index(self.store, manifest)
            if outcome and not outcome.later_stages:
                summary = _summary(manifest, outcome.bytes_shuffled)
                log.info("%s (%.1f s): %s", flow.name, time.perf_counter() - start, summary)
            else:
                summary = _summary(manifest) if index < built_until else "up to date"
                log.info("%s: %s", flow.name, summary)
            if committed:
                committed(manifest)


def _summary(manifest: Manifest, bytes_shuffled: int = 0) -> str:
    counters = manifest.counters + Counter({"bytes shuffled": bytes_shuffled})
    return ", ".join(f"{count:,} {name}" for name, count in counters.items()) or "nothing"
