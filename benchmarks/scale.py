"""What the driver of a cluster needs for many work units, each of a few words here.

    python -m benchmarks.scale 1000 250000 [--s3]

`prepare` and `emit` submit their real jobs, which another process runs with Beam's in-memory
runner. So the time, memory and requests of this process are those of a driver on Flink or Dataflow.
"""

import argparse
import logging
import multiprocessing
import os
import resource
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import fsspec
import numpy as np
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability.api import beam_runner_api_pb2 as model
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.runners.runner import PipelineResult, PipelineRunner, PipelineState

from pipelines.readers import limits, list_files, plan_units
from pipelines.readers.units import Part, Unit
from pipelines.runners.cluster import ClusterRunner, cancel_through_beam
from pipelines.stages.stored.job import Job
from pipelines.stages.stored.prepare import prepare
from pipelines.workflows.steps import emit_records
from w2v_core.config import Settings
from w2v_core.store.files import Store
from w2v_core.store.run_folder import remember

DRIVER, WORKER = "driver", "worker"  # as access keys, which tell their requests apart
STEPS = ("first run", "idle run", "planning")
_SPAWN = multiprocessing.get_context("spawn")


class _Ended(PipelineResult):
    def wait_until_finish(self, duration: float | None = None) -> None:
        pass


class SimulatedCluster(PipelineRunner):
    def __init__(self) -> None:
        self.graph_bytes: list[int] = []  # of each job
        self.messages = 0

    def run_pipeline(self, pipeline: Any, _options: PipelineOptions) -> PipelineResult:
        graph = pipeline.to_runner_api(default_environment=FnApiRunner()._default_environment)
        self.graph_bytes.append(graph.ByteSize())
        with ProcessPoolExecutor(1, _SPAWN) as worker:
            self.messages += worker.submit(_run_job, graph.SerializeToString()).result()
        return _Ended(PipelineState.DONE)


def _run_job(graph: bytes) -> int:
    """Returns how many messages it shuffled."""
    os.environ["AWS_ACCESS_KEY_ID"] = WORKER
    result = FnApiRunner().run_via_runner_api(model.Pipeline.FromString(graph), PipelineOptions([]))
    counters = result.metrics().query()["counters"]
    return sum(c.committed for c in counters if c.key.metric.name == "messages shuffled")


def write_units(folder: Path, count: int) -> None:
    """Each has a line of its own, and one that another unit, anywhere in the corpus, repeats."""
    random = np.random.default_rng(0)
    for number, twin in enumerate(random.permutation(count) // 2):
        (group := folder / f"{number // 1000:03}").mkdir(parents=True, exist_ok=True)
        own = " ".join(f"w{word}" for word in random.integers(50, size=6))
        (group / f"{number:06}.txt").write_text(f"{own}\nthe same as twin{twin}\n")


def drive(corpus: str, output: str) -> dict[str, float]:
    cluster, store = SimulatedCluster(), Store(output)
    runner = ClusterRunner(cluster, PipelineOptions([]), store, cancel_through_beam)
    job = Job(store, Settings.of({"epochs": 1}), runner)
    remember(store, job.settings)
    start = time.process_time()
    prepare(job, [Unit((Part(file),)) for file in list_files([corpus], output)])
    emit_records(job)
    return {
        "jobs": len(cluster.graph_bytes),
        "largest graph, kB": max(cluster.graph_bytes, default=0) / 1e3,
        "messages": cluster.messages,
        "driver CPU, s": time.process_time() - start,
        "driver peak, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
    }


def plan(corpus: str) -> dict[str, float]:
    """Planning, if every file were large: the first time, and with the units of last time."""
    limits.UNIT_BYTES = 1
    files, units, figures = list_files([corpus], os.devnull), list[Unit](), {}
    for name in ("first CPU, s", "again CPU, s"):
        start = time.process_time()
        units = plan_units(files, Settings.of({}), units)
        figures[name] = time.process_time() - start
    return figures


@contextmanager
def counting_s3() -> Iterator[Counter[str]]:
    """An S3 server on loopback, with the bucket `scale`. It counts requests by their sender."""
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server, requests = ThreadedMotoServer("127.0.0.1", 0, verbose=False), Counter[str]()
    server.start()
    http: Any = server._server
    answer = http.app

    def count(request: dict[str, Any], respond: Any) -> Any:
        requests[WORKER if WORKER in request["HTTP_AUTHORIZATION"] else DRIVER] += 1
        return answer(request, respond)

    http.app = count
    os.environ.update(
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{http.server_port}",
        AWS_ACCESS_KEY_ID=DRIVER,
        AWS_SECRET_ACCESS_KEY="none",
        AWS_EC2_METADATA_DISABLED="true",
    )
    fsspec.filesystem("s3").mkdir("scale")
    try:
        yield requests
    finally:
        server.stop()


def measure(units: int, requests: Counter[str] | None = None) -> Iterator[dict[str, float]]:
    """A first run, one with nothing to do, and planning. With `requests`, the folder is on S3."""
    with tempfile.TemporaryDirectory() as folder:
        write_units(Path(folder, "corpus"), units)
        output = f"{folder}/run" if requests is None else f"s3://scale/{units}"
        for _ in range(2):
            before = Counter(requests)
            with ProcessPoolExecutor(1, _SPAWN) as driver:  # whose peak memory is then its own
                figures = driver.submit(drive, f"{folder}/corpus", output).result()
            for sender in () if requests is None else (DRIVER, WORKER):
                figures[f"{sender} requests"] = (Counter(requests) - before)[sender]
            yield figures
        with ProcessPoolExecutor(1, _SPAWN) as planner:
            yield planner.submit(plan, f"{folder}/corpus").result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("units", type=int, nargs="+")
    parser.add_argument("--s3", action="store_true", help="keep the run folder on an S3 server")
    args = parser.parse_args()
    with counting_s3() if args.s3 else nullcontext() as requests:
        for units in args.units:
            for run, figures in zip(STEPS, measure(units, requests), strict=True):
                shown = "; ".join(
                    f"{name} {value:,.1f}".removesuffix(".0") for name, value in figures.items()
                )
                print(f"{units:,} units, {run}: {shown}", flush=True)


if __name__ == "__main__":
    main()
