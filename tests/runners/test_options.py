"""What is refused, and what is filled in, before anything is submitted."""

import json

import pytest
from apache_beam.options.pipeline_options import WorkerOptions

from pipelines.runners import dataflow
from pipelines.runners.choose import open_job
from pipelines.runners.options import parse_options
from tests.helpers import w2v
from tests.runners.flink_cluster import free_port
from tests.servers import http_site
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.store.files import Store

# No stage is run here, and with these flags nobody is asked about the cluster.
SIZED = "--parallelism=2 --sdk_worker_parallelism=2 --flink_version=2.0"
REMOTE = f"--flink_master=flink.invalid:8081 {SIZED}"
POOL = "--environment_type=EXTERNAL --environment_config=localhost:50000"
CLOUD = "--dry_run --project=a-project --region=a-region"


def open_with(runner, flags, inputs=("memory://in",), output="memory://out", **settings):
    chosen = Settings.of({"runner": runner, **settings})
    with open_job(Store(output), chosen, flags.split(), inputs) as job:
        return job.runner


@pytest.mark.parametrize("runner", ["local", "flink", "dataflow"])
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--min-cuont 3", "Did you mean --min-count?"),
        ("--min_count=3", "Did you mean --min-count?"),
        ("--windw 3", "Did you mean --window?"),
        ("--no-fold-cas", "Did you mean --no-fold-case?"),
        ("--vector-size 3", "--vector-size does not apply to this command"),
        ("corpus.txt", "corpus.txt follows no flag"),
    ],
)
def test_a_mistake_in_our_flags_is_not_passed_to_beam(runner, flags, message):
    with pytest.raises(UserError, match=message):
        open_with(runner, flags)


@pytest.mark.parametrize(
    ("runner", "flags", "message"),
    [
        ("local", "--direct_num_workers=2", "need --runner flink or dataflow"),
        ("flink", "", "needs one of --flink_master"),
        ("flink", f"{REMOTE} --job_endpoint=localhost:1", "needs one of --flink_master"),
        ("flink", f"{REMOTE} --dry_run=true", "--dry_run has no effect"),
        ("flink", f"{REMOTE} --num_workers=3", "--num_workers has no effect"),
        ("flink", f"{REMOTE} --streaming", "batch job"),
        ("flink", f"{REMOTE} --max_parallelism=many", "invalid int value"),
        ("flink", f"{REMOTE} --environment_type=LOOPBACK", "only a cluster on this machine"),
        ("flink", f"{REMOTE} --state_backend=rocks", "invalid choice: 'rocks'.*rocksdb"),
        ("flink", f"{REMOTE} --checkpointing_interval=1000", "keep the job open for ever"),
        ("flink", f"{REMOTE} --savepoint_path=/a", "resumes from the finished parts"),
        ("flink", f"{REMOTE} --attached_mode", "has to wait for each job"),
        ("flink", f"{REMOTE} --state_backend_factory=A", "--state_backend takes its place"),
        ("flink", "--flink_master=[local] --state_backend=RocksDB", "has no RocksDB"),
        ("flink", REMOTE, "could not fetch the w2v package"),
        ("dataflow", f"{CLOUD} --state_backend=rocksdb", "--state_backend has no effect"),
        ("dataflow", f"{CLOUD} --parallelism=2", "--parallelism has no effect"),
        ("dataflow", f"{CLOUD} --max_num_wrokers=2", "Did you mean --max_num_workers?"),
        ("dataflow", "--dry_run --project=a-project", "needs --region and --temp_location"),
        ("dataflow", f"{CLOUD} --temp_location=/tmp", "must be like gs://"),
        ("dataflow", "--dry_run=false", "takes no value"),
    ],
)
def test_an_option_that_cannot_work_is_refused(runner, flags, message):
    with pytest.raises(UserError, match=message):
        open_with(runner, flags)


@pytest.mark.parametrize("runner", ["flink", "dataflow"])
def test_workers_is_refused_on_a_cluster(runner):
    with pytest.raises(UserError, match="--workers counts cores of this machine"):
        open_with(runner, "", workers=4)


def test_beam_options_pass_through():
    options, unknown = parse_options(["--disk_size_gb", "80"], "dataflow", dataflow.FLAGS)
    assert (options.view_as(WorkerOptions).disk_size_gb, unknown) == (80, [])


@pytest.mark.parametrize(
    ("runner", "flags"),
    [
        ("flink", f"{REMOTE} {POOL}"),
        ("flink", f"--job_endpoint=localhost:1 {POOL}"),
        ("flink", "--flink_master=localhost:1 --environment_type=DOCKER"),
        ("dataflow", CLOUD),
    ],
)
@pytest.mark.parametrize(
    "place", [{"inputs": ["/data/in"]}, {"inputs": ["file:///data/in"]}, {"output": "/data/out"}]
)
def test_a_local_path_is_refused_for_workers_elsewhere(runner, flags, place):
    with pytest.raises(UserError, match=r"/data/.* is on this machine"):
        open_with(runner, f"{flags} --shared_mount=/dat", **place)


@pytest.mark.parametrize(
    "flags",
    [
        f"{REMOTE} {POOL} --shared_mount=/data",
        f"--flink_master=localhost:1 {SIZED} {POOL}",
        "--job_endpoint=localhost:1",
    ],
)
def test_a_local_path_is_taken_where_workers_share_it(flags):
    assert open_with("flink", flags, inputs=["/data/in"], output="/data/out")


@pytest.fixture
def master():
    """Makes a server answer as the master of such a cluster. Returns the flag that names it."""

    def of(version="2.0.2", task_managers=4, slots=32):
        overview = {"flink-version": version, "taskmanagers": task_managers, "slots-total": slots}
        site.pages["/overview"] = (json.dumps(overview).encode(), {})
        return f"--flink_master={site.host}"

    with http_site() as site:
        yield of


ON_DISK = {
    "state_backend": "rocksdb",
    "state_backend_storage_path": "file:///tmp/w2v-checkpoints",
    "max_bundle_size": 1,
}


@pytest.mark.parametrize(
    ("cluster", "flags", "expected"),
    [
        ({}, "", {**ON_DISK, "flink_version": "2.0", "parallelism": 32, "max_parallelism": 32}),
        ({}, "", {"sdk_worker_parallelism": 9, "load_balance_bundles": True}),
        ({}, "--state_backend=rocksdb", ON_DISK),
        ({}, "--state_backend hashmap", {**ON_DISK, "state_backend": "hashmap"}),
        ({}, "--state_backend_storage_path=/a", {**ON_DISK, "state_backend_storage_path": "/a"}),
        ({}, "--parallelism=6", {"flink_version": "2.0", "parallelism": 6, "max_parallelism": 6}),
        ({}, "--flink_version=2.1", {"flink_version": "2.1", "parallelism": 32}),
        ({}, "--number_of_execution_retries=0", {"number_of_execution_retries": 0}),
        ({}, "--max_bundle_size=9", {"sdk_worker_parallelism": 8, "load_balance_bundles": False}),
        ({}, "--sdk_worker_parallelism=2", {"load_balance_bundles": False}),
        ({"slots": 4}, "", {"sdk_worker_parallelism": 1, "load_balance_bundles": False}),
        ({"task_managers": 0, "slots": 0}, "--parallelism=6", {**ON_DISK, "parallelism": 6}),
        ({"version": "1.20.1"}, "", {"flink_version": "1.20", "state_backend": None}),
        ({"version": "2.9.0"}, "--flink_job_server_jar=a.jar", ON_DISK),
    ],
)
def test_a_job_is_fitted_to_its_cluster_and_the_users_flags_win(master, cluster, flags, expected):
    options = open_with("flink", f"{master(**cluster)} {POOL} {flags}").options.get_all_options()
    assert {name: options[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("flags", "backend"),
    [("--job_endpoint=localhost:1", "rocksdb"), ("--flink_master=[local]", "hashmap")],
)
def test_state_goes_to_disk_wherever_there_is_rocksdb(flags, backend):
    assert open_with("flink", flags).options.get_all_options()["state_backend"] == backend


@pytest.mark.parametrize(
    ("cluster", "message"),
    [
        ({"version": "1.14.6"}, "runs Flink 1.14, and Beam has job servers for .*2.0"),
        ({"task_managers": 0, "slots": 0}, "has no task slots"),
    ],
)
def test_a_cluster_that_cannot_run_the_job_is_refused(master, cluster, message):
    with pytest.raises(UserError, match=message):
        open_with("flink", master(**cluster))


def test_a_master_that_does_not_answer_is_named():
    with pytest.raises(UserError, match=r"No Flink master answers at http://127\.0\.0\.1"):
        open_with("flink", f"--flink_master=127.0.0.1:{free_port()}")


def test_the_command_ends_with_status_2_and_a_suggestion(tmp_path):
    (corpus := tmp_path / "corpus.txt").write_text("some words")
    done = w2v("prepare", corpus, "-o", tmp_path / "run", "--min-cuont", 1, status=2)
    assert "Did you mean --min-count?" in done.stderr
