"""The stages on a real Flink cluster give the local runner's bytes."""

import gzip
import os
import signal
import subprocess
import time

import psutil
import pytest
from apache_beam.options.pipeline_options import PipelineOptions, PortableOptions

from pipelines.runners.loopback import loopback_workers
from pipelines.stages.table import STAGES
from tests.helpers import W2V, w2v
from tests.runners.flink_cluster import PATIENCE, FlinkCluster, wait_for
from tests.runners.runner_helpers import (
    TERM,
    beyond_loopback,
    contents,
    family,
    kill_family,
    listening,
    listening_until_exit,
    running_w2v,
    write_corpus,
)
from tests.signals import heeded
from tests.transforms.example import check_example, run_example

pytestmark = pytest.mark.flink

UNITS = 6
PREPARED = ("clean", "signatures", "dedup", "segment", "phrases", "count", "vocab", "ids")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("input"), UNITS)


@pytest.fixture(scope="module")
def local(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    w2v("prepare", *corpus, "-o", folder)
    w2v("emit", folder)
    return folder


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = FlinkCluster(tmp_path_factory.mktemp("flink"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NO_GCE_CHECK", "true")  # Beam's jars include Google's credential search
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()


@pytest.fixture(scope="module")
def by_endpoint(cluster):
    return ["--runner", "flink", f"--job_endpoint={cluster.start_job_server()}", "--parallelism=2"]


@pytest.fixture(scope="module")
def by_master(cluster):
    return ["--runner", "flink", "--flink_master", cluster.master, *cluster.job_server_flags]


def test_flink_listens_on_loopback_alone(cluster):
    addresses = listening(psutil.Process(process.pid) for process in cluster.processes[:3])
    assert addresses
    assert not beyond_loopback(addresses)


def test_prepare_equals_local_and_uses_both_task_managers(
    cluster, by_master, corpus, local, tmp_path
):
    flags = [*by_master, "--job_name=whole"]
    with running_w2v("prepare", *corpus, "-o", tmp_path, *flags) as driver:
        addresses = listening_until_exit(driver, children=False)  # the child is Beam's Java

    assert contents(tmp_path, PREPARED) == contents(local, PREPARED)
    assert f"{TERM}\t" in w2v("inspect", tmp_path, "vocab").stdout
    assert contents(tmp_path, ["dedup"])["dedup"][1]["dropped: exact copy"] == UNITS - 1
    assert [job["state"] for job in cluster.jobs("whole-")] == ["FINISHED"]
    (job,) = cluster.jobs("whole-")
    assert not cluster.failures(job)
    shown, counted = " ".join(cluster.vertex_names(job)), cluster.counters(job)
    for stage, (_, counters) in contents(local, PREPARED).items():
        assert STAGES[stage].title in shown
        assert {name: counted[STAGES[stage].title, name] for name in counters} == counters
    subtasks = cluster.subtasks(job, "Read and clean")
    shares = {task["taskmanager-id"]: task["metrics"]["read-records"] for task in subtasks}
    assert shares == dict.fromkeys(cluster.task_managers, UNITS // 2)
    assert addresses
    assert not beyond_loopback(addresses)
    commands = (p.info["cmdline"] or () for p in psutil.process_iter(["cmdline"]))
    servers = [command for command in commands if str(cluster.job_server_jar) in command]
    assert all(str(cluster.folder / "artifacts") in command for command in servers)  # only ours


def test_losing_a_task_manager_changes_nothing(cluster, by_endpoint, corpus, local, tmp_path):
    def jobs():
        assert driver.poll() is None
        return cluster.jobs("kill-prepare")

    def past_cleaning():
        return list(tmp_path.glob("manifests/clean/all-*"))

    def busy_after_a_moment():
        """The driver's threads are the workers. Paused, they cannot end the job before the kill."""
        driver.resume()
        time.sleep(0.03)
        driver.suspend()
        tasks = cluster.subtasks(*jobs(), "Compare")
        return [task["taskmanager-id"] for task in tasks if task["status"] == "RUNNING"]

    with running_w2v("prepare", *corpus, "-o", tmp_path, *by_endpoint, "--job_name=kill") as driver:
        wait_for(past_cleaning)
        victim, *_ = wait_for(busy_after_a_moment)
        cluster.kill(victim)
        cluster.add_task_managers(1)
        driver.resume()
    w2v("emit", tmp_path, *by_endpoint)

    assert cluster.failures(*cluster.jobs("kill-prepare"))
    assert contents(tmp_path, [*PREPARED, "records"]) == contents(local, [*PREPARED, "records"])


@pytest.mark.parametrize(
    ("way", "stop", "send", "early", "end"),
    [
        pytest.param("by_master", signal.SIGTERM, os.kill, True, "CANCELED", id="SIGTERM"),
        pytest.param("by_master", signal.SIGINT, os.killpg, False, "CANCELED", id="Ctrl-C"),
        pytest.param("by_endpoint", signal.SIGTERM, os.kill, False, "FINISHED", id="job server"),
    ],
)
def test_a_stopped_driver_leaves_nothing_running(
    cluster, corpus, local, tmp_path, request, way, stop, send, early, end
):
    """An early signal comes when the job server has the job, and Flink does not yet."""
    name = f"stop-{way[3:]}-{stop}"
    flags = [*request.getfixturevalue(way), f"--job_name={name}"]
    command = list(map(str, [W2V, "prepare", *corpus, "-o", tmp_path, *flags]))
    with heeded(stop):
        driver = psutil.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    try:
        next(line for line in driver.stderr if "running as job" in line)
        driver.suspend()  # its threads are the workers, which must not finish first
        wait_for(lambda: early or any(job["state"] == "RUNNING" for job in cluster.jobs(name)))
        started = family(driver)
        send(driver.pid, stop)
        driver.resume()
        said = driver.communicate(timeout=PATIENCE)[1]
    finally:
        kill_family(driver)

    assert driver.returncode == 128 + stop, said
    assert [job["state"] for job in cluster.jobs(name)] == [end], said
    assert not psutil.wait_procs(started, timeout=5)[1]
    assert not list(tmp_path.glob("manifests/*-*.json"))
    assert len(list(tmp_path.glob("clean/*"))) < len(list(local.glob("clean/*")))


def test_a_users_own_pipeline_ends_in_a_folder_that_trains(by_endpoint, tmp_path):
    with loopback_workers(options := PipelineOptions([])):
        pool = options.view_as(PortableOptions).environment_config
        workers = ["--environment_type=EXTERNAL", f"--environment_config={pool}"]
        run_example(tmp_path, "--runner=PortableRunner", *by_endpoint[2:], *workers)
    check_example(tmp_path)


def test_a_mistake_found_by_a_worker_reads_as_it_does_locally(by_endpoint, tmp_path):
    bomb = tmp_path / "语料.txt.gz"
    bomb.write_bytes(gzip.compress(b" " * 2**27))
    expected = w2v("prepare", bomb, "-o", tmp_path / "local", status=2).stderr
    flags = [*by_endpoint, "--number_of_execution_retries=0"]  # an option of the Java runner
    said = w2v("prepare", bomb, "-o", tmp_path / "flink", *flags, status=2).stderr
    submitted, *rest = said.splitlines()
    assert "running as job" in submitted
    assert rest == expected.splitlines()


def test_the_job_server_is_asked_about_flags_that_python_does_not_know(by_endpoint, local):
    said = w2v("emit", local, *by_endpoint, "--max_bundle_sise=1", status=2).stderr
    assert "Did you mean --max_bundle_size?" in said
