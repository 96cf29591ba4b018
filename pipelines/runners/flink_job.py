"""The options of a Flink job, with defaults that fit the cluster and keep shuffles off its heaps.

On Flink 2, Beam runs every Python job as a stream. The rows of a shuffle then wait in Flink's keyed
state, which is on the Java heap unless a state backend puts it elsewhere.
"""

import argparse
from collections.abc import Collection

from apache_beam.options.pipeline_options import (
    FlinkRunnerOptions,
    PipelineOptions,
    PortableOptions,
)

from pipelines.runners.flink_master import overview
from w2v_core.errors import UserError

_NO_CHECKPOINTS = "the same command resumes from the finished parts, without Flink's checkpoints"
_REFUSED = {
    "--checkpointing_interval": f"Beam would keep the job open for ever, and {_NO_CHECKPOINTS}",
    "--savepoint_path": _NO_CHECKPOINTS,
    "--attached_mode": "w2v has to wait for each job",
    "--state_backend_factory": "--state_backend takes its place",
}


class FlinkJobOptions(PipelineOptions):
    """Options of Beam's Java runner, declared here so that they can be checked and filled in."""

    @classmethod
    def _add_argparse_args(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--number_of_execution_retries", type=int)
        parser.add_argument("--execution_retry_delay", type=int)
        parser.add_argument("--max_bundle_size", type=int)
        parser.add_argument("--load_balance_bundles", action="store_true")
        parser.add_argument("--state_backend_storage_path")
        parser.add_argument(
            "--state_backend", type=str.lower, choices=["rocksdb", "hashmap", "filesystem"]
        )


def require_workable(flags: Collection[str]) -> None:
    for flag, reason in _REFUSED.items():
        if flag in flags:
            raise UserError(f"{flag} cannot work: {reason}. Leave it out.")


def runs_as_stream(options: PipelineOptions) -> bool:
    """On Flink 1, Beam has a batch engine, which sorts a shuffle on disk and keeps no state."""
    return not options.view_as(FlinkRunnerOptions).flink_version.startswith("1.")


def fit_to_cluster(options: PipelineOptions, flags: Collection[str]) -> None:
    """Asks the master for what `flags`, the names of the user's options, leave open.

    Left alone, Beam would assume its newest Flink, run in one slot however large the cluster, and
    give all the slots of a task manager one Python process.
    """
    flink, portable = options.view_as(FlinkRunnerOptions), options.view_as(PortableOptions)
    needs_version = not (flink.flink_job_server_jar or "--flink_version" in flags)
    # LOOPBACK workers are threads of one process, so more of them would gain nothing.
    needs_workers = portable.environment_type != "LOOPBACK" and (
        "--sdk_worker_parallelism" not in flags
    )
    if not (needs_version or needs_workers or flink.parallelism < 0):
        return
    cluster = overview(flink.flink_master, portable.job_server_timeout)
    if "--flink_version" not in flags:
        flink.flink_version = cluster.version
    if needs_version and cluster.version not in flink.PUBLISHED_FLINK_VERSIONS:
        raise UserError(
            f"{flink.flink_master} runs Flink {cluster.version}, and Beam has job servers for "
            f"{', '.join(flink.PUBLISHED_FLINK_VERSIONS)}. Use one of those, or give "
            "--flink_job_server_jar."
        )
    if flink.parallelism < 0:
        if not cluster.slots:
            raise UserError(
                f"{flink.flink_master} has no task slots. Start task managers, or give "
                "--parallelism if the cluster starts them on demand."
            )
        flink.parallelism = cluster.slots
    if needs_workers and cluster.slots > cluster.task_managers:
        _start_workers_for(-(-cluster.slots // cluster.task_managers), options)


def _start_workers_for(slots: int, options: PipelineOptions) -> None:
    """Gives each of a task manager's `slots` a Python process to work in."""
    portable, job = options.view_as(PortableOptions), options.view_as(FlinkJobOptions)
    portable.sdk_worker_parallelism = slots
    # Beam ties each step of each slot to a process in the order in which they happen to start, so
    # the slots of one step often share a process while others idle. Balancing hands each bundle to
    # a free one. A step that holds a process may wait for the next step, which needs one too: so
    # there is a spare, and a bundle must be one element, which ends before its results move on.
    if runs_as_stream(options) and job.max_bundle_size in (None, 1):
        job.load_balance_bundles = True
        portable.sdk_worker_parallelism = slots + 1


def fill_defaults(options: PipelineOptions) -> None:
    """Sets restarts, state and bundles, where the user has not."""
    flink, job = options.view_as(FlinkRunnerOptions), options.view_as(FlinkJobOptions)
    # Flink restarts a failed job only when told to.
    defaults: dict[str, int | str] = {
        "number_of_execution_retries": 3,
        "execution_retry_delay": 1000,
    }
    if runs_as_stream(options):
        # "[local]" is a cluster inside the job server, whose jar comes without RocksDB.
        is_embedded = flink.flink_master == "[local]"
        if is_embedded and job.state_backend == "rocksdb":
            raise UserError(
                "--flink_master=[local] has no RocksDB. Leave out --state_backend, or start a "
                "Flink cluster and name its master."
            )
        defaults |= {
            "state_backend": "hashmap" if is_embedded else "rocksdb",
            # Beam requires this with any backend, but it is only where checkpoints would go, and
            # there are none. RocksDB's own files go to the task managers' `io.tmp.dirs`.
            "state_backend_storage_path": "file:///tmp/w2v-checkpoints",
            # A task manager holds all the output of a bundle on its heap, until the bundle ends.
            # Our elements are whole work units and partitions, so one is enough.
            "max_bundle_size": 1,
        }
        if flink.max_parallelism < 0:
            # This is the number of key groups. Flink's own 128 divide unevenly among most clusters.
            flink.max_parallelism = flink.parallelism
    for name, value in defaults.items():
        if getattr(job, name) is None:
            setattr(job, name, value)
