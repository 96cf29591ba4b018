"""What Flink and Dataflow share: the stages run as one batch job, and the driver waits for it."""

import copy
import logging
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.options.pipeline_options import (
    FlinkRunnerOptions,
    GoogleCloudOptions,
    PipelineOptions,
)
from apache_beam.runners.runner import PipelineResult, PipelineRunner, PipelineState

from pipelines.runners.cluster_graph import add_stages
from pipelines.runners.relay import Relay
from pipelines.runners.signals import stop_postponed
from pipelines.stages.stored.flow import Flow, Run
from pipelines.stages.stored.job import ListTasks, Outcome
from pipelines.stages.table import PREPARE_STAGES
from w2v_core.errors import UserError
from w2v_core.store.files import Store

log = logging.getLogger(__name__)

UNKNOWN_SLOTS = 256  # taken for a cluster that sizes itself
CANCEL_SECONDS = 100  # a busy cluster is slow to start a job, and can cancel none before that


class Submitted(NamedTuple):
    name: str
    result: Any  # Beam's
    relay: Relay


Cancel = Callable[[Submitted], bool]  # called again and again, until it says that the job has ended


@dataclass(frozen=True)
class ClusterRunner:
    runner: PipelineRunner
    options: PipelineOptions
    store: Store
    cancel: Cancel
    submitted: Callable[[PipelineResult], None] = lambda _: None

    @property
    def slots(self) -> int:
        return int(max(self.options.view_as(FlinkRunnerOptions).parallelism, 0) or UNKNOWN_SLOTS)

    def build(self, run: Run, flows: Sequence[Flow], tasks: ListTasks) -> Outcome:
        """Lists no `tasks`: a worker plans every stage, and after a restart skips what is done."""
        job, start, stages = None, time.perf_counter(), ", ".join(flow.name for flow in flows)
        try:
            with stop_postponed():  # or a job might start that we know nothing of
                job = self._submit(run, flows)
            self.submitted(job.result)
            log.info("%s: running as job %s", stages, job.name)
            _wait(job)
        except KeyboardInterrupt:
            if job:
                self._end(job)
            raise
        log.info("Job %s ended after %.0f s.", job.name, time.perf_counter() - start)
        return Outcome(later_stages=len(flows) - 1)

    def _submit(self, run: Run, flows: Sequence[Flow]) -> Submitted:
        options = copy.deepcopy(self.options)
        naming = options.view_as(GoogleCloudOptions)  # where Beam keeps every runner's job name
        command = "prepare" if flows[0].name in PREPARE_STAGES else "emit"
        naming.job_name = f"{naming.job_name or 'w2v'}-{command}-{uuid.uuid4().hex[:6]}"
        relay = Relay(self.store, stoppable=self.cancel is cancel_through_workers)
        try:
            pipeline = beam.Pipeline(self.runner, options)
            add_stages(pipeline, run, flows, relay)
            return Submitted(naming.job_name, pipeline.run(), relay)
        except UserError:
            raise
        except Exception as error:  # Beam, gRPC and Google's clients share no narrower class
            raise UserError(f"Cannot submit job {naming.job_name}: {error}") from error

    def _end(self, job: Submitted) -> None:
        log.warning("Cancelling job %s. Interrupt again to stop waiting for that.", job.name)
        deadline = time.monotonic() + CANCEL_SECONDS
        while time.monotonic() < deadline:
            with suppress(Exception):  # the cluster may answer the next time
                if self.cancel(job):
                    return
            time.sleep(0.5)
        log.warning("Job %s has not ended yet. Check it in the cluster's console.", job.name)


def cancel_through_beam(job: Submitted) -> bool:
    """A job that the service is cancelling needs no more of us, though that may take minutes."""
    state = job.result.state
    if state == PipelineState.CANCELLING or PipelineState.is_terminal(state):
        return True
    job.result.cancel()
    return False


def cancel_through_workers(job: Submitted) -> bool:
    """Empties the job of work, where its cluster can be reached only through a job server."""
    job.relay.stop_workers()
    state = job.result.state
    if state == PipelineState.DONE:  # FAILED may only mean that the job server has lost sight of it
        job.relay.clear()
    return bool(PipelineState.is_terminal(state))


def _wait(job: Submitted) -> None:
    try:
        job.result.wait_until_finish()
    except Exception as error:
        raise job.relay.take() or UserError(
            f"Job {job.name} failed: {str(error).strip()}\nThe cluster's logs say more. Run the "
            "same command again to go on; finished parts are kept."
        ) from error
    job.relay.take()  # of an attempt that a retry made good


@contextmanager
def quiet_beam() -> Iterator[None]:
    """Beam logs a failure as pages of stack traces, some of them through the root logger."""
    root = logging.getLogger()
    level = root.level
    root.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        root.setLevel(level)
