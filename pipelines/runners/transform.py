"""A stage as a Beam `PTransform`, the same on every runner."""

from collections.abc import Callable
from functools import partial
from typing import Any

import apache_beam as beam

from pipelines.runners.parcels import NO_ROWS, call_step
from pipelines.stages.stage import Flow


class Stage(beam.PTransform):
    """Create | step | GroupByKey | step ... `apply` makes the transform that calls a step."""

    def __init__(
        self,
        name: str,
        flow: Flow,
        apply: Callable[[Callable[[Any], Any]], beam.PTransform] = beam.FlatMap,
        scratch: str | None = None,
    ) -> None:
        super().__init__(name)
        self._flow, self._apply, self._scratch = flow, apply, scratch

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection:
        elements = begin | "Inputs" >> beam.Create(self._flow.inputs).with_output_types(Any)
        for index, step in enumerate(self._flow.steps):
            if index and index == len(self._flow.steps) - 1:
                # A partition that gets no rows must still commit its part.
                calls = beam.Create([(p, NO_ROWS) for p in range(self._flow.partitions)])
                every = begin | "Partitions" >> calls.with_output_types(tuple[int, Any])
                elements = (elements, every) | beam.Flatten()
            if index:
                elements = elements | f"Shuffle {index}" >> beam.GroupByKey()
            call = self._apply(partial(call_step, step, index > 0, self._scratch))
            elements = elements | f"Step {index}" >> call.with_output_types(tuple[int, Any])
        return elements
