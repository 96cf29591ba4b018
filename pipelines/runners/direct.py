"""Beam's in-memory direct runner, with each bundle's work handed to the caller."""

from collections.abc import Callable, Iterator
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.transforms.window import GlobalWindows

from pipelines.runners.transform import Stage
from pipelines.stages.stage import Flow

CallAll = Callable[[Callable[[Any], Any], list[Any]], list[Any]]

# Beam pickles a DoFn even to run it in this process, and a process pool cannot be pickled.
_callers: dict[int, CallAll] = {}
_failures: dict[int, BaseException] = {}


class _Delegate(beam.DoFn):
    def __init__(self, call: Callable[[Any], Any], caller: int) -> None:
        self._call, self._caller = call, caller

    def start_bundle(self) -> None:
        self._elements: list[Any] = []

    def process(self, element: Any) -> None:
        self._elements.append(element)

    def finish_bundle(self) -> Iterator[Any]:
        if self._caller in _failures:
            return
        try:
            results = _callers[self._caller](self._call, self._elements)
        except BaseException as error:  # Beam would log it, and rewrite its message
            _failures[self._caller] = error
            return
        for outputs in results:
            yield from map(GlobalWindows.windowed_value, outputs)


def run_direct(stage: str, flow: Flow, call_all: CallAll, scratch: str) -> None:
    caller = id(call_all)
    _callers[caller] = call_all
    try:
        # `DirectRunner` would first try to download Prism; this is the runner that it falls to.
        with beam.Pipeline(FnApiRunner(), PipelineOptions([])) as pipeline:
            pipeline | Stage(stage, flow, lambda call: beam.ParDo(_Delegate(call, caller)), scratch)
    finally:
        del _callers[caller]
    if caller in _failures:
        raise _failures.pop(caller)
