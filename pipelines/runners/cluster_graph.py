"""Many stages as one Beam job: Clean → Sign → Deduplicate → Segment → CountWords → …

A worker plans each stage once the one before it has ended, so the graph lists the input's
work units and no shard of any stage. Workers never commit, which takes the folder's lock. Each
stage leaves one receipt for all of its parts, from which the next one is planned, and which the
driver commits after the job.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import TaggedOutput
from apache_beam.typehints.typehints import normalize

from pipelines.runners.graph import PARTS, Keyed, apply_steps
from pipelines.runners.metrics import count
from pipelines.runners.relay import Relay
from pipelines.runners.steps import StepCall, keyed_tasks
from pipelines.stages.stored.flow import Flow, Run
from w2v_core.store.manifest import Part, finished_parts


def add_stages(pipeline: beam.Pipeline, run: Run, flows: Sequence[Flow], relay: Relay) -> None:
    receipts = pipeline | "Start" >> beam.Create([(0, {})]).with_output_types(Keyed)
    for flow in flows:
        receipts |= flow.stage.title >> StoredStage(run, flow, relay)


class StoredStage(beam.PTransform):
    """Takes one element, the receipts of the stages before it, and adds its own to them.

    The plan's outline and all the stage's parts have the key 0, at which they meet.
    """

    def __init__(self, run: Run, flow: Flow, relay: Relay) -> None:
        super().__init__()
        self._run, self._flow, self._relay = run, flow, relay

    def expand(self, receipts: beam.PCollection[Keyed]) -> beam.PCollection[Keyed]:
        run, flow, relay = self._run, self._flow, self._relay
        tags = [f"step{index}" for index in range(len(flow.steps))]
        planning = beam.FlatMap(_plan, run, flow, relay, tags)
        planned = receipts | "Plan" >> planning.with_output_types(Keyed).with_outputs(
            *tags, main="outline"
        )
        first, *later = (_typed(planned[tag]) for tag in tags)
        tasks = [first | "Distribute" >> beam.Reshuffle(), *later]
        outputs = apply_steps(run, flow, tasks, lambda call: _Call(call, flow.stage.title, relay))
        parts = [_typed(each[PARTS]) for each in outputs] | "Parts" >> beam.Flatten()
        gathered = (planned.outline, parts) | "Gather" >> beam.CoGroupByKey()
        finishing = beam.FlatMap(_write_receipt, run, flow.name, relay).with_output_types(Keyed)
        return gathered | "Write receipt" >> finishing


def _typed(tagged: beam.PCollection[Any]) -> beam.PCollection[Keyed]:
    """Beam gives a transform's type to its main output alone, and a shuffle needs its key's."""
    tagged.element_type = normalize(Keyed)
    return tagged


def _plan(receipts: Any, run: Run, flow: Flow, relay: Relay, tags: list[str]) -> Iterator[Any]:
    if relay.is_stopped():
        return
    with relay.reporting():
        run.code.require_installed()
        plan = flow.plan(replace(run, receipts=receipts[1]))
        yield 0, (receipts[1], plan.keys, plan.about)
        if missing := set(plan.keys) - finished_parts(run.store, flow.name, plan.keys).keys():
            for tag, tasks in zip(tags, plan.tasks(missing), strict=True):
                yield from (TaggedOutput(tag, task) for task in keyed_tasks(tasks))


class _Call(beam.DoFn):
    def __init__(self, call: StepCall, title: str, relay: Relay) -> None:
        self._call, self._title, self._relay = call, title, relay

    def process(self, element: Any) -> Iterator[Any]:
        if self._relay.is_stopped():
            return
        with self._relay.reporting():
            for output in self._call(element):
                if isinstance(output, Part):
                    count(self._title, output.counters)
                    yield TaggedOutput(PARTS, (0, output))
                else:
                    count(self._title, {"messages shuffled": 1, "bytes shuffled": len(output[1])})
                    yield output


def _write_receipt(gathered: Any, run: Run, stage: str, relay: Relay) -> Iterator[Any]:
    if relay.is_stopped():
        return
    _, ([(receipts, keys, about)], built) = gathered
    with relay.reporting():
        manifest = run.assemble(stage, keys, about, finished_parts(run.store, stage, keys, built))
        yield 0, receipts | {stage: manifest.write_receipt(run.store)}
