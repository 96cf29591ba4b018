"""What Flink and Dataflow share: each stage is one batch job, and the driver waits for it."""

import copy
import logging
import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions
from apache_beam.runners.runner import PipelineResult, PipelineRunner, PipelineState

from pipelines.runners.relay import Relay
from pipelines.runners.signals import stop_postponed
from pipelines.runners.transform import Stage
from pipelines.stages.stage import Flow
from w2v_core.errors import UserError
from w2v_core.store.files import Store

log = logging.getLogger(__name__)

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

    def run(self, stage: str, flow: Flow) -> int:
        job = None
        try:
            with stop_postponed():  # or a job might start that we know nothing of
                job = self._submit(stage, flow)
            self.submitted(job.result)
            log.info("%s: running as job %s", stage, job.name)
            _wait(job)
        except KeyboardInterrupt:
            if job:
                self._end(job)
            raise
        return 0  # the cluster's own console shows the bytes shuffled

    def _submit(self, stage: str, flow: Flow) -> Submitted:
        options = copy.deepcopy(self.options)
        naming = options.view_as(GoogleCloudOptions)  # where Beam keeps every runner's job name
        naming.job_name = _job_name(naming.job_name or "w2v", stage)
        relay = Relay(self.store)
        try:
            pipeline = beam.Pipeline(self.runner, options)
            pipeline | Stage(stage, flow, lambda call: beam.FlatMap(partial(relay.call, call)))
            return Submitted(naming.job_name, pipeline.run(), relay)
        except UserError:
            raise
        except Exception as error:  # Beam, gRPC and Google's clients share no narrower class
            raise UserError(f"Cannot submit the {stage} stage: {error}") from error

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


def _job_name(prefix: str, stage: str) -> str:
    return f"{prefix}-{re.sub('[^a-z0-9]+', '-', stage)}-{uuid.uuid4().hex[:6]}"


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
