"""What Flink and Dataflow share: each stage is one batch job, and the driver waits for it."""

import copy
import logging
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions
from apache_beam.runners.runner import PipelineResult, PipelineRunner

from pipelines.runners.relay import Relay
from pipelines.runners.transform import Stage
from pipelines.stages.stage import Flow
from w2v_core.errors import UserError
from w2v_core.store.files import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ClusterRunner:
    runner: PipelineRunner
    options: PipelineOptions
    store: Store
    submitted: Callable[[PipelineResult], None] = lambda _: None

    def run(self, stage: str, flow: Flow) -> int:
        options = copy.deepcopy(self.options)
        naming = options.view_as(GoogleCloudOptions)  # where Beam keeps every runner's job name
        naming.job_name = _job_name(naming.job_name or "w2v", stage)
        relay = Relay(self.store)
        try:
            pipeline = beam.Pipeline(self.runner, options)
            pipeline | Stage(stage, flow, lambda call: beam.FlatMap(partial(relay.call, call)))
            result = pipeline.run()
        except UserError:
            raise
        except Exception as error:  # Beam, gRPC and Google's clients share no narrower class
            raise UserError(f"Cannot submit the {stage} stage: {error}") from error
        self.submitted(result)
        log.info("%s: running as job %s", stage, naming.job_name)
        _wait(result, naming.job_name, relay)
        return 0  # the cluster's own console shows the bytes shuffled


def _job_name(prefix: str, stage: str) -> str:
    return f"{prefix}-{re.sub('[^a-z0-9]+', '-', stage)}-{uuid.uuid4().hex[:6]}"


def _wait(result: Any, name: str, relay: Relay) -> None:
    try:
        result.wait_until_finish()
    except KeyboardInterrupt:
        log.warning("Cancelling job %s. Check in the cluster's console that it has ended.", name)
        with suppress(Exception):  # Ctrl-C also reaches a job server that we started
            result.cancel()
        raise
    except Exception as error:
        raise relay.take() or UserError(
            f"Job {name} failed: {str(error).strip()}\nThe cluster's logs say more. Run the same "
            "command again to go on; finished parts are kept."
        ) from error
    relay.take()  # of an attempt that a retry made good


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
