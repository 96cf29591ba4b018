"""Flink as deploy/ has it: workers in their own processes, S3 storage, and shuffles on disk.

The cluster is left at Flink's defaults, which keep state on the heap. Ours must put it on disk.
"""

import os
import time
from glob import glob
from pathlib import Path

import apache_beam as beam
import fsspec
import psutil
import pytest

from pipelines.runners.flink import open_flink
from tests.helpers import W2V, w2v
from tests.runners.flink_cluster import FlinkCluster
from tests.runners.runner_helpers import contents, kill_family, write_corpus
from w2v_core.store.files import Store

pytestmark = pytest.mark.flink

SCRIPT = Path(__file__).parents[2] / "deploy" / "flink.sh"
SLOTS, HEAP_MB = 2, 256
STORED = ("clean", "signatures", "dedup", "segment", "count", "vocab", "ids", "records")


@pytest.fixture(scope="module")
def pod(s3_server, tmp_path_factory):
    """One task manager and its pool of workers, and the flags that say where its pool is."""
    config = {"taskmanager.numberOfTaskSlots": SLOTS, "taskmanager.memory.managed.size": "256m"}
    cluster = FlinkCluster(tmp_path_factory.mktemp("flink"), config, heap=f"{HEAP_MB}m")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NO_GCE_CHECK", "true")  # Beam's jars include Google's credential search
        patch.setenv("PATH", str(Path(W2V).parent), prepend=os.pathsep)
        patch.setenv("FLINK_MASTER", cluster.master)
        try:
            endpoint, pool = cluster.start_worker_pool()
            cluster.start(task_managers=1)
            flags = [f"--environment_config={endpoint}", *cluster.job_server_flags]
            yield cluster, pool, flags
        finally:
            cluster.stop()


def test_the_script_gives_the_local_runners_bytes(pod, bucket, tmp_path):
    cluster, pool, flags = pod
    corpus, *settings = map(str, write_corpus(tmp_path, units=2))
    fsspec.filesystem("s3").put(corpus, f"{bucket}/corpus", recursive=True)
    run, local = f"{bucket}/run", tmp_path / "local"

    workers, databases = 0, set()
    driver = psutil.Popen([SCRIPT, f"{bucket}/corpus", run, *settings, *flags])
    try:
        while driver.poll() is None:
            workers = max(workers, len(pool.children()))
            databases.update(glob(f"{cluster.folder}/tm_*/tmp/job_*/db/CURRENT"))
            time.sleep(0.2)
    finally:
        kill_family(driver)
    assert driver.returncode == 0
    w2v("emit", run, "--runner=flink", *external(cluster), *flags)
    w2v("prepare", f"{bucket}/corpus", "-o", local, *settings)
    w2v("emit", local)

    assert contents(run, STORED) == contents(local, STORED)
    assert workers >= SLOTS
    assert databases  # RocksDB's
    assert not any(map(cluster.failures, cluster.jobs("w2v-")))  # which a restart would hide


def test_a_shuffle_larger_than_the_heap_passes_and_is_counted(pod):
    cluster, _, flags = pod
    megabytes = 2 * HEAP_MB

    def scatter(unit):
        return [((unit + i) % 128, os.urandom(2**18)) for i in range(4)]

    def gather(group):
        beam.metrics.Metrics.counter("test", "bytes: all").inc(sum(map(len, group[1])))

    flags = [*external(cluster), *flags, "--job_name=large", "--number_of_execution_retries=0"]
    with (
        open_flink(flags, Store("memory://unused"), []) as flink,
        beam.Pipeline(flink.runner, flink.options) as pipeline,
    ):
        rows = pipeline | beam.Create(range(megabytes)) | beam.FlatMap(scatter)
        rows | "Shuffle" >> beam.GroupByKey() | "Gather" >> beam.Map(gather)

    (job,) = cluster.jobs("large")
    assert cluster.counters(job) == {("test", "bytes: all"): megabytes * 2**20}
    assert "Gather" in cluster.vertex_names(job)[-1]


def external(cluster):
    """The flags that the script would add."""
    return [f"--flink_master={cluster.master}", "--environment_type=EXTERNAL"]
