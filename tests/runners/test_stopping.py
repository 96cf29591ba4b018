"""A stopped driver cancels its job. Beam's interface to a service such as Dataflow is played here.

tests/runners/test_flink.py stops jobs on a real cluster.
"""

import signal

import pytest
from apache_beam.runners.runner import PipelineRunner, PipelineState

from pipelines.runners import dataflow
from pipelines.runners.choose import open_job
from pipelines.stages.stored.flow import map_flow, map_plan
from tests.signals import heeded
from w2v_core.config import Settings
from w2v_core.errors import ExitedError
from w2v_core.store.files import Store

FLAGS = ["--project=p", "--region=r", "--temp_location=gs://bucket/tmp", "--sdk_container_image=i"]


class Service(PipelineRunner):
    """Its one job runs until it is cancelled. The driver gets `stop` at `moment`."""

    def __init__(self, stop, moment):
        self.stop, self.moment, self.state = stop, moment, None

    def run_pipeline(self, pipeline, options):
        self.reach("submitting")
        self.state = PipelineState.RUNNING
        return self

    def wait_until_finish(self):
        self.reach("waiting")

    def cancel(self):
        self.state = PipelineState.CANCELLING

    def reach(self, moment):
        if moment == self.moment:
            signal.raise_signal(self.stop)


@pytest.mark.parametrize(
    ("stop", "moment"),
    [(signal.SIGTERM, "waiting"), (signal.SIGHUP, "submitting"), (signal.SIGINT, "submitting")],
)
def test_a_signal_cancels_the_dataflow_job(stop, moment, tmp_path, monkeypatch):
    service = Service(stop, moment)
    monkeypatch.setattr(dataflow, "_beam_runner", lambda: service)
    flags, settings = [*FLAGS, f"--shared_mount={tmp_path}"], Settings.of({"runner": "dataflow"})
    with heeded(stop):
        with (
            pytest.raises((KeyboardInterrupt, ExitedError)) as ended,
            open_job(Store(tmp_path), settings, flags) as job,
        ):
            job.complete(map_flow("clean", lambda _: map_plan(["a key"], [1]), print))
        assert signal.getsignal(stop) is signal.default_int_handler
    assert service.state == PipelineState.CANCELLING
    assert getattr(ended.value, "status", 130) == 128 + stop
