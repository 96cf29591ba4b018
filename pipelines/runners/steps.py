"""Calls a stage's step on one Beam element. It imports no Beam, which local workers do without.

Beam carries rows as bytes, since it would pickle an Arrow slice with its whole parent. A cluster
shuffles those bytes. The local runner would hold its whole shuffle in the driver's memory, so
there they wait in a scratch file and Beam carries only their address.
"""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO, NamedTuple

from pipelines.stages.stored.flow import Run, Step
from w2v_core.store.manifest import Part
from w2v_core.store.tables import concatenated, to_bytes

Address = tuple[str, int, int]  # a file, an offset and a size


class Task(NamedTuple):
    """Tells a partition's task from the messages that are shuffled along with it."""

    content: Any


def keyed_tasks(tasks: Iterable[Any]) -> Iterator[tuple[int, Task]]:
    return enumerate(map(Task, tasks))


class StepCall(NamedTuple):
    run: Run
    step: Step
    follows_shuffle: bool

    def __call__(self, element: tuple[int, Any]) -> Iterator[tuple[int, bytes] | Part]:
        """Takes a partition with its task, or after a shuffle with its task and messages."""
        self.run.code.require_installed()
        if self.follows_shuffle:
            task, messages = None, []
            for value in element[1]:
                if isinstance(value, Task):
                    task = value.content
                else:
                    messages.append(value)
            arguments = [task, concatenated(messages)]
            messages.clear()  # which would otherwise stay in memory for the whole step
        else:
            arguments = [element[1].content]
        for output in self.step.call(self.run, *arguments):
            yield output if isinstance(output, Part) else (output[0], bytes(to_bytes(output[1])))


def call_with_spill(
    call: StepCall, scratch: str, element: tuple[int, Any]
) -> tuple[list[tuple[int, Address]], list[Part]]:
    """The addresses of the messages that the step sends, and the parts that it has built."""
    if call.follows_shuffle:
        element = element[0], (v if isinstance(v, Task) else _read(*v) for v in element[1])
    sent, parts, path = [], [], os.path.join(scratch, uuid.uuid4().hex)
    with ExitStack() as stack:
        file: BinaryIO | None = None
        for output in call(element):
            if isinstance(output, Part):
                parts.append(output)
            else:
                file = file or stack.enter_context(open(path, "xb"))
                sent.append((output[0], (path, file.tell(), file.write(output[1]))))
    return sent, parts


def _read(path: str, offset: int, size: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(offset)
        return file.read(size)
