"""Beam's in-memory direct runner, with each bundle's work handed to the caller."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.transforms.window import GlobalWindows

from pipelines.runners.graph import Keyed, apply_steps
from pipelines.runners.steps import StepCall, keyed_tasks
from pipelines.stages.stored.flow import Flow, Run

CallAll = Callable[[StepCall, list[Keyed]], list[Keyed]]  # from elements to their messages

# Beam pickles a DoFn even to run it in this process, and a process pool cannot be pickled.
_callers: dict[int, CallAll] = {}
_failures: dict[int, BaseException] = {}


class _Delegate(beam.DoFn):
    def __init__(self, call: StepCall, caller: int) -> None:
        self._call, self._caller = call, caller

    def start_bundle(self) -> None:
        self._elements: list[Keyed] = []

    def process(self, element: Any) -> None:
        self._elements.append(element)

    def finish_bundle(self) -> Iterator[Any]:
        if self._caller in _failures:
            return
        try:
            messages = _callers[self._caller](self._call, self._elements)
        except BaseException as error:  # Beam would log it, and rewrite its message
            _failures[self._caller] = error
            return
        yield from map(GlobalWindows.windowed_value, messages)


def run_direct(run: Run, flow: Flow, tasks: Sequence[Sequence[Any]], call_all: CallAll) -> None:
    caller = id(call_all)
    _callers[caller] = call_all
    try:
        # `DirectRunner` would first try to download Prism; this is the runner that it falls to.
        with beam.Pipeline(FnApiRunner(), PipelineOptions([])) as pipeline:
            created = [
                pipeline | f"Tasks: {step.title}" >> _create(its_tasks)
                for step, its_tasks in zip(flow.steps, tasks, strict=True)
            ]
            apply_steps(run, flow, created, lambda call: _Delegate(call, caller))
    finally:
        del _callers[caller]
    if caller in _failures:
        raise _failures.pop(caller)


def _create(tasks: Sequence[Any]) -> beam.PTransform:
    """Like `beam.Create`, in half the steps."""
    return beam.Impulse() | beam.FlatMap(lambda _: keyed_tasks(tasks)).with_output_types(Keyed)
