"""Runs stages on Google Cloud Dataflow."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from apache_beam.options.pipeline_options import (
    GoogleCloudOptions,
    PipelineOptions,
    SetupOptions,
    TestOptions,
    WorkerOptions,
)
from apache_beam.options.pipeline_options_validator import PipelineOptionsValidator
from apache_beam.portability.api import beam_runner_api_pb2 as model

from pipelines.runners.cluster import ClusterRunner, cancel_through_beam, quiet_beam
from pipelines.runners.options import SEE_BEAM, flags_of, parse_options, require_reachable
from pipelines.runners.package import shipped_package, worker_requirements
from pipelines.runners.signals import stops_raised
from pipelines.runners.unknown_flags import unknown_flag
from w2v_core.errors import ExitedError, UserError
from w2v_core.store.files import Store

log = logging.getLogger(__name__)

FLAGS = {"--dry_run", *flags_of(GoogleCloudOptions, WorkerOptions)}


@contextmanager
def open_dataflow(
    arguments: Sequence[str], store: Store, inputs: Sequence[str]
) -> Iterator[ClusterRunner]:
    # Beam wants a value for --dry_run, and reads any value, even "false", as true.
    is_dry = "--dry_run" in arguments
    if any(argument.startswith("--dry_run=") for argument in arguments):
        raise UserError("--dry_run takes no value. Give it alone, or leave it out.")
    options, unknown = parse_options([a for a in arguments if a != "--dry_run"], "dataflow", FLAGS)
    if unknown:
        raise unknown_flag(unknown[0], SEE_BEAM, FLAGS)
    options.view_as(TestOptions).dry_run = is_dry
    require_reachable([*inputs, store.url], options)
    _require_placement(options)
    setup = options.view_as(SetupOptions)
    setup.save_main_session = bool(setup.save_main_session)  # no stage lives in `__main__`
    # The user's own image has the libraries already, and may have no way to PyPI.
    has_image = options.view_as(WorkerOptions).sdk_container_image
    requirements = [] if has_image or setup.setup_file else worker_requirements()

    def end_dry_run(result: Any) -> None:
        print(json.dumps(_describe(result.job) | {"requirements": requirements}, indent=1))
        log.info("Dry run: the first job was built, and nothing was submitted.")
        raise ExitedError(0)  # records are planned from this job's output

    submitted = end_dry_run if is_dry else lambda _: None
    with stops_raised(), quiet_beam(), shipped_package(options, requirements):
        yield ClusterRunner(_beam_runner(), options, store, cancel_through_beam, submitted)


def _require_placement(options: PipelineOptions) -> None:
    """Without these, Beam would ask gcloud for a region and create a bucket of its own."""
    cloud = options.view_as(GoogleCloudOptions)
    if missing := [
        f"--{n}" for n in ("project", "region", "temp_location") if not getattr(cloud, n)
    ]:
        raise UserError(f"--runner dataflow needs {' and '.join(missing)}.")
    if PipelineOptionsValidator(options, None).validate_gcs_path(cloud, "temp_location"):
        raise UserError(f"--temp_location must be like gs://bucket/tmp, not {cloud.temp_location}.")


def _beam_runner() -> Any:
    try:
        from apache_beam.runners.dataflow.dataflow_runner import DataflowRunner
        from apache_beam.runners.dataflow.internal import apiclient  # noqa: F401
    except ImportError:
        raise UserError(
            "--runner dataflow needs Google's client libraries. Install w2v's `dataflow` extra."
        ) from None
    return DataflowRunner()


def _describe(job: Any) -> dict[str, Any]:
    components = job.proto_pipeline.components
    (environment,) = components.environments.values()
    root = components.transforms[job.proto_pipeline.root_transform_ids[0]]
    roles = (file.role_payload for file in environment.dependencies)
    return {
        "name": job.proto.name,
        "project": job.google_cloud_options.project,
        "region": job.google_cloud_options.region,
        "image": model.DockerPayload.FromString(environment.payload).container_image,
        "staged": [model.ArtifactStagingToRolePayload.FromString(r).staged_name for r in roles],
        "steps": [components.transforms[step].unique_name for step in root.subtransforms],
        "graph bytes": job.proto_pipeline.ByteSize(),
    }
