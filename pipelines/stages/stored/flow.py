"""A stage as a dataflow: a plan that lists its parts and tasks, and the steps that build them.

The steps are known before any data is, and the plan only once the stages before it have ended. So
a runner can put many stages into one job, and have a worker make each plan when its time comes.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from pipelines.stages.stored.versions import Code
from pipelines.stages.table import STAGES, Stage
from w2v_core.config import Settings
from w2v_core.errors import DamagedError, UserError
from w2v_core.store.files import Store, StoredFile, fingerprint
from w2v_core.store.manifest import About, Manifest, Part, PartWriter
from w2v_core.store.tables import from_bytes

Outputs = Iterator[tuple[int, pa.Table] | Part]  # rows for the next step's partitions, and parts


@dataclass(frozen=True)
class Run:
    """What plans and steps know of the run. It travels to every worker."""

    store: Store
    settings: Settings
    code: Code  # the driver's
    slots: int  # about how many tasks can run at once
    receipts: Mapping[str, str] = field(default_factory=dict)  # of ended, uncommitted stages

    def manifest(self, stage: str) -> Manifest:
        manifest = Manifest.load(self.store, stage, self.receipts.get(stage, ""))
        if manifest is None:
            raise DamagedError(f"The manifest of the {stage} stage in {self.store.url} is missing.")
        return manifest

    def table(self, file: StoredFile) -> pa.Table:
        return from_bytes(self.store.read(file))

    def keys(self, stage: str, inputs: Iterable[Any], **own: Any) -> list[str]:
        """A key for each of `inputs`, under the stage's version and settings.

        `own` replaces settings of the run.
        """
        settings = self.settings.stored(STAGES[stage].settings) | own
        common = fingerprint(self.code.versions[stage], settings)
        return [fingerprint(common, each) for each in inputs]

    def partition_keys(self, stage: str, inputs: Iterable[StoredFile], count: int) -> list[str]:
        """For parts that follow a shuffle, and so each depend on all the inputs."""
        (key,) = self.keys(stage, [[file.checksum for file in inputs]])
        return [f"{partition:05}-{key}" for partition in range(count)]

    def assemble(
        self, stage: str, keys: Sequence[str], about: About | None, parts: Mapping[str, Part]
    ) -> Manifest:
        """The manifest of a stage that has ended, from the `keys` and `about` of its plan."""
        if lost := set(keys) - parts.keys():
            raise UserError(
                f"The {stage} stage ended without {len(lost)} of its parts in {self.store.url}. "
                "Check that all workers can write to that same folder, and run again."
            )
        settings: About = {"settings": self.settings.stored(STAGES[stage].settings)}
        return Manifest(stage, [parts[key] for key in keys], settings | (about or {}))


class Step(NamedTuple):
    """A first step is called with the run and a task. A shuffle precedes every later one, which
    also gets the rows of its partition, in no fixed order. It gets None for what is absent."""

    title: str
    call: Callable[..., Outputs]


class Plan(NamedTuple):
    keys: Sequence[str]  # of the stage's parts, in order
    # Given the keys that are missing, a list of tasks for each step. Task i goes to partition i.
    tasks: Callable[[Set[str]], Sequence[Sequence[Any]]]
    about: About | None = None  # besides the stage's settings


class Flow(NamedTuple):
    name: str
    plan: Callable[[Run], Plan]
    steps: Sequence[Step]

    @property
    def stage(self) -> Stage:
        return STAGES[self.name]


Build = Callable[[Run, PartWriter, Any], None]


def map_flow(name: str, plan: Callable[[Run], Plan], build: Build) -> Flow:
    """A stage with no shuffle, in which `build` makes one part from each task of `map_plan`."""
    return Flow(name, plan, [Step(STAGES[name].title, partial(_build_part, name, build))])


def map_plan(keys: Sequence[str], inputs: Iterable[Any], about: About | None = None) -> Plan:
    by_key = dict(zip(keys, inputs, strict=True))
    return Plan(
        keys, lambda missing: [[task for task in by_key.items() if task[0] in missing]], about
    )


def _build_part(name: str, build: Build, run: Run, task: tuple[str, Any]) -> Outputs:
    writer = PartWriter(run.store, name, task[0])
    build(run, writer, task[1])
    yield writer.finish()
