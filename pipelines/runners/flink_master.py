"""What the driver asks of a Flink master itself, through its REST interface."""

import json
import time
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import grpc
from apache_beam.runners.runner import PipelineState

from pipelines.runners.cluster import Submitted
from w2v_core.errors import UserError

ENDED = {"FINISHED", "CANCELED", "FAILED"}
ANSWER_SECONDS, UPLOAD_SECONDS = 10, 2


class Overview(NamedTuple):
    version: str  # as Beam names it, such as "2.0"
    task_managers: int
    slots: int


def overview(master: str, timeout: float) -> Overview:
    try:
        answer = _ask(f"{master}/overview", timeout=timeout)
        version = ".".join(answer["flink-version"].split(".")[:2])
        return Overview(version, answer["taskmanagers"], answer["slots-total"])
    except (OSError, ValueError, KeyError) as error:
        raise UserError(
            f"No Flink master answers at {master}: {error}. Check --flink_master."
        ) from error


def cancel_at(master: str, job: Submitted) -> bool:
    """Beam's own `cancel` only stops the job server from waiting, and Flink runs on."""
    if not (found := _listed(master, job.name)):
        if _is_on_its_way(job):
            return False
        time.sleep(UPLOAD_SECONDS)  # for what a job server had sent before it ended
        found = _listed(master, job.name)
    running = [each["jid"] for each in found if each["state"] not in ENDED]
    for job_id in running:
        with suppress(HTTPError):  # it has just ended, or is not yet ready to be cancelled
            _ask(f"{master}/jobs/{job_id}?mode=cancel", "PATCH")
    return not running


def _listed(master: str, name: str) -> list[dict[str, Any]]:
    return [job for job in _ask(f"{master}/jobs/overview")["jobs"] if job["name"] == name]


def _is_on_its_way(job: Submitted) -> bool:
    """The job server accepts a job some seconds before it hands it to Flink."""
    with suppress(grpc.RpcError):  # Ctrl-C also reaches a job server that we started
        return not PipelineState.is_terminal(job.result.state)
    return False


def _ask(url: str, method: str = "GET", timeout: float = ANSWER_SECONDS) -> Any:
    with urlopen(Request(url, method=method), timeout=timeout) as response:
        return json.load(response)
