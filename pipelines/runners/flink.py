"""Runs stages on an Apache Flink cluster, through Beam's job server."""

import copy
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import Any
from urllib.parse import urlsplit

import grpc
from apache_beam.options.pipeline_options import (
    FlinkRunnerOptions,
    JobServerOptions,
    PipelineOptions,
    PortableOptions,
    StandardOptions,
    WorkerOptions,
)
from apache_beam.portability.api import beam_job_api_pb2
from apache_beam.runners.portability.flink_runner import (
    MAGIC_HOST_NAMES,
    FlinkJarJobServer,
    FlinkRunner,
)
from apache_beam.runners.portability.job_server import ExternalJobServer

from pipelines.runners.cluster import ClusterRunner, cancel_through_workers, quiet_beam
from pipelines.runners.flink_job import (
    FlinkJobOptions,
    fill_defaults,
    fit_to_cluster,
    require_workable,
    runs_as_stream,
)
from pipelines.runners.flink_master import cancel_at
from pipelines.runners.loopback import loopback_workers
from pipelines.runners.options import (
    SEE_BEAM,
    flag_names,
    flags_of,
    parse_options,
    require_reachable,
)
from pipelines.runners.package import shipped_package, worker_requirements
from pipelines.runners.signals import stops_raised
from pipelines.runners.unknown_flags import unknown_flag
from w2v_core.errors import UserError
from w2v_core.store.files import Store

FLAGS = {
    "--job_name",
    *flags_of(FlinkRunnerOptions, FlinkJobOptions, JobServerOptions, PortableOptions),
    *(flag for flag in flags_of(WorkerOptions) if "sdk_" in flag),  # the rest size Google's VMs
}
THIS_MACHINE = {"localhost", "127.0.0.1", "::1"}


@contextmanager
def open_flink(
    arguments: Sequence[str], store: Store, inputs: Sequence[str]
) -> Iterator[ClusterRunner]:
    options, java_flags = parse_options(arguments, "flink", FLAGS)
    require_workable(java_flags)
    flink, portable = options.view_as(FlinkRunnerOptions), options.view_as(PortableOptions)
    _place_workers(options, [*inputs, store.url])
    knows_master = flink.flink_master not in MAGIC_HOST_NAMES
    cancel = partial(cancel_at, flink.flink_master) if knows_master else cancel_through_workers
    with stops_raised(), quiet_beam(), ExitStack() as resources:
        if knows_master:
            fit_to_cluster(options, flag_names(arguments))
        fill_defaults(options)
        if portable.environment_type == "LOOPBACK":
            resources.enter_context(loopback_workers(options))
        elif _uses_stock_image(options):  # any other environment has w2v installed
            resources.enter_context(shipped_package(options, worker_requirements()))
        if flink.flink_submit_uber_jar:  # no job server: the master runs the jar
            yield ClusterRunner(_BundlingRunner(), options, store, cancel)
            return
        runner = _SessionRunner(options, resources)
        runner.require_known(java_flags)
        yield ClusterRunner(runner, options, store, cancel)


def _place_workers(options: PipelineOptions, urls: Sequence[str]) -> None:
    """Settles where the Python workers run, and checks that they can reach `urls` from there."""
    flink, portable = options.view_as(FlinkRunnerOptions), options.view_as(PortableOptions)
    if bool(portable.job_endpoint) == (flink.flink_master != "[auto]"):
        raise UserError(
            "--runner flink needs one of --flink_master=HOST:PORT, for a cluster, and "
            "--job_endpoint=HOST:PORT, for a Beam job server that knows its cluster."
        )
    flink.flink_master = FlinkRunner.add_http_scheme(flink.flink_master)
    is_here = _is_here(portable.job_endpoint or flink.flink_master)
    portable.environment_type = portable.environment_type or ("LOOPBACK" if is_here else "DOCKER")
    if portable.environment_type == "LOOPBACK":
        if not is_here:
            raise UserError(
                "LOOPBACK workers serve only a cluster on this machine. "
                "Use --environment_type=EXTERNAL, PROCESS or DOCKER."
            )
        return
    # A job server on this machine says nothing of where its cluster is.
    if not is_here or portable.job_endpoint or portable.environment_type == "DOCKER":
        require_reachable(urls, options)
    stages_here = not (portable.job_endpoint or flink.flink_submit_uber_jar)
    is_private = stages_here and not options.view_as(JobServerOptions).artifacts_dir
    if _uses_stock_image(options) and is_private and not is_here:
        raise UserError(
            "Task managers could not fetch the w2v package from this machine. Name an image that "
            "has w2v with --environment_config, or a folder that all mount with --artifacts_dir."
        )


class _BundlingRunner(FlinkRunner):
    """Makes Beam heed `--max_bundle_size`, which on Flink 2 it does only with `--streaming`.

    Otherwise all of a slot's input is one bundle, whose output must fit on the heap. Only the Java
    side gets the flag, so that Python still optimises the pipeline as a batch.
    """

    def create_job_service_handle(self, job_service: Any, options: PipelineOptions) -> Any:
        options = copy.deepcopy(options)
        options.view_as(StandardOptions).streaming = runs_as_stream(options)
        return super().create_job_service_handle(job_service, options)


class _SessionRunner(_BundlingRunner):
    """Keeps one job server for all stages, and starts it only if there is work."""

    def __init__(self, options: PipelineOptions, resources: ExitStack) -> None:
        super().__init__()
        self._options, self._resources = options, resources

    def create_job_service(self, options: PipelineOptions) -> Any:
        return self.create_job_service_handle(self._service, options)

    def require_known(self, flags: Sequence[str]) -> None:
        if flags:
            request = beam_job_api_pb2.DescribePipelineOptionsRequest()
            described = self._service.DescribePipelineOptions(request)
            known = {f"--{option.name}" for option in described.options} | FLAGS
            if unknown := [flag for flag in flags if flag not in known]:
                raise unknown_flag(unknown[0], SEE_BEAM, known)

    @cached_property
    def _service(self) -> Any:
        portable = self._options.view_as(PortableOptions)
        if endpoint := portable.job_endpoint:
            try:
                return ExternalJobServer(endpoint, portable.job_server_timeout).start()
            except grpc.FutureTimeoutError:
                raise UserError(f"No job server answers at {endpoint}. Start it first.") from None
        if not shutil.which(self._options.view_as(JobServerOptions).job_server_java_launcher):
            raise UserError("Beam's job server needs Java. Install it, or give --job_endpoint.")
        server = FlinkJarJobServer(self._options)
        try:
            service = server.start()
        except (OSError, RuntimeError, ValueError) as error:
            raise UserError(
                f"Cannot start Beam's job server: {error}\nGive --flink_job_server_jar a jar for "
                "this version of Beam and the cluster's version of Flink."
            ) from error
        self._resources.callback(server.stop)
        return service


def _is_here(address: str) -> bool:
    if address in MAGIC_HOST_NAMES:
        return True
    return urlsplit(address if "://" in address else f"//{address}").hostname in THIS_MACHINE


def _uses_stock_image(options: PipelineOptions) -> bool:
    portable = options.view_as(PortableOptions)
    return portable.environment_type == "DOCKER" and not (
        portable.environment_config
        or portable.lookup_environment_option("docker_container_image")
        or options.view_as(WorkerOptions).sdk_container_image
    )
