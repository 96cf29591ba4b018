"""What is refused before anything is submitted."""

import pytest
from apache_beam.options.pipeline_options import WorkerOptions

from pipelines.runners import dataflow
from pipelines.runners.choose import open_job
from pipelines.runners.options import parse_options
from tests.helpers import w2v
from tests.runners.flink_cluster import free_port
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.store.files import Store

# No stage is run here, and with --parallelism nobody is asked about the cluster.
REMOTE = "--flink_master=flink.invalid:8081 --parallelism=2"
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
        ("flink", REMOTE, "could not fetch the w2v package"),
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
        f"--flink_master=localhost:1 --parallelism=2 {POOL}",
        "--job_endpoint=localhost:1",
    ],
)
def test_a_local_path_is_taken_where_workers_share_it(flags):
    assert open_with("flink", flags, inputs=["/data/in"], output="/data/out")


def test_a_master_that_does_not_answer_is_named():
    with pytest.raises(UserError, match=r"No Flink master answers at http://127\.0\.0\.1"):
        open_with("flink", f"--flink_master=127.0.0.1:{free_port()}")


def test_the_command_ends_with_status_2_and_a_suggestion(tmp_path):
    (corpus := tmp_path / "corpus.txt").write_text("some words")
    done = w2v("prepare", corpus, "-o", tmp_path / "run", "--min-cuont", 1, status=2)
    assert "Did you mean --min-count?" in done.stderr
