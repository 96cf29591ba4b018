"""Beam's LOOPBACK environment, in which threads of the driver do the work.

Beam's own version listens on every interface, and runs code for whoever connects.
"""

import io
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stderr
from typing import Any

import grpc
from apache_beam.options.pipeline_options import PipelineOptions, PortableOptions
from apache_beam.portability.api import beam_fn_api_pb2, beam_fn_api_pb2_grpc
from apache_beam.runners.worker.worker_pool_main import BeamFnExternalWorkerPoolServicer


class _SharedPool(BeamFnExternalWorkerPoolServicer):
    def StopWorker(self, _request: Any, _context: Any) -> Any:
        """Task managers all number their workers alike, so Beam's would stop another's.

        A worker ends by itself when its task manager closes the control channel.
        """
        return beam_fn_api_pb2.StopWorkerResponse()


@contextmanager
def loopback_workers(options: PipelineOptions) -> Iterator[None]:
    """Serves a worker pool on 127.0.0.1, and points `options` at it."""
    server = grpc.server(ThreadPoolExecutor())
    port = server.add_insecure_port("127.0.0.1:0")
    beam_fn_api_pb2_grpc.add_BeamFnExternalWorkerPoolServicer_to_server(_SharedPool(), server)
    server.start()
    portable = options.view_as(PortableOptions)
    portable.environment_type, portable.environment_config = "EXTERNAL", f"127.0.0.1:{port}"
    try:
        # A worker prints each failure's traceback, which the job's own report repeats.
        with redirect_stderr(io.StringIO()):
            yield
    finally:
        server.stop(grace=1).wait()
