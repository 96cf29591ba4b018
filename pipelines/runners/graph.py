"""A stage's steps as Beam transforms, the same on every runner."""

from collections.abc import Callable, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import DoOutputsTuple

from pipelines.runners.steps import StepCall
from pipelines.stages.stored.flow import Flow, Run

Keyed = tuple[int, Any]  # a task or a message, with its partition
PARTS = "parts"  # the tag of the parts that a step builds


def apply_steps(
    run: Run,
    flow: Flow,
    tasks: Sequence[beam.PCollection[Keyed]],
    dofn: Callable[[StepCall], beam.DoFn],
) -> list[DoOutputsTuple]:
    """Chains the steps, with a shuffle between each two, and returns the outputs of each.

    `tasks` has a collection for each step, and `dofn` says where a step's call is made.
    """
    outputs: list[DoOutputsTuple] = []
    for step, elements in zip(flow.steps, tasks, strict=True):
        if outputs:
            # `CoGroupByKey` would add five steps, which take longer to build than a small job runs.
            sent = (elements, outputs[-1].messages) | f"Send to {step.title}" >> beam.Flatten()
            elements = sent | f"Shuffle to {step.title}" >> beam.GroupByKey()
        call = beam.ParDo(dofn(StepCall(run, step, follows_shuffle=bool(outputs))))
        call = call.with_output_types(Keyed).with_outputs(PARTS, main="messages")
        outputs.append(elements | step.title >> call)
    return outputs
