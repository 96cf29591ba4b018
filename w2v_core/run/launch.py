"""Where a plan is trained: in this process, or in a separate program of one or more ranks."""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from types import FrameType
from typing import Self

from w2v_core.errors import DAMAGE, DamagedError, ExitedError, UserError
from w2v_core.run.export import export
from w2v_core.run.plan import Plan
from w2v_core.store.files import Store

log = logging.getLogger(__name__)


def train_here(plan: Plan, output: Store) -> None:
    from w2v_core.run.job import train_folder  # loads torch

    train_folder(plan, output)


def train_in_ranks(plan: Plan, output: Store) -> None:
    with Trainers(plan.settings.nproc) as trainers:
        trainers.train(plan, output)


def carry_out(
    plan: Plan, output: Store, train: Callable[[Plan, Store], None], *, leads: bool = True
) -> None:
    """Trains into `output` and exports there, doing only what is left of that."""
    if not plan.is_trained(output):
        train(plan, output)
    elif leads:
        log.info("train: up to date")
        export(output, plan.settings)


class Trainers:
    """Start these early: they spend a second loading torch, which Beam's work can hide."""

    def __init__(self, ranks: int) -> None:
        command = [sys.executable, "-P", "-m", "w2v_core.run"]
        self._children = [
            subprocess.Popen(command, stdin=subprocess.PIPE, env=_environment(rank, ranks))
            for rank in range(ranks)
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._children:
            child.kill()
            child.wait()

    def train(self, plan: Plan, output: Store) -> None:
        stops = (signal.SIGINT, signal.SIGTERM)
        previous = [signal.signal(number, self._forward) for number in stops]
        try:
            with tempfile.TemporaryDirectory() as folder:
                rendezvous = f"file://{folder}/ranks"  # a file, so that no port is opened
                order = {"plan": plan.to_json(), "output": output.url, "rendezvous": rendezvous}
                for child in self._children:
                    assert child.stdin
                    child.stdin.write(json.dumps(order).encode() + b"\n")
                    child.stdin.flush()
                status = self._wait()
        except BrokenPipeError:
            status = 1  # it failed to start, and has said why
        finally:
            for number, handler in zip(stops, previous, strict=True):
                signal.signal(number, handler)
        if status == DAMAGE:
            raise DamagedError("Training stopped at a damaged file.")
        if status < 0 and -status not in stops:
            raise UserError(
                f"The trainer was killed by {signal.Signals(-status).name}, perhaps for lack of "
                "memory. Run the same command to resume."
            )
        if status:
            raise ExitedError(status if status > 0 else 128 - status)

    def _forward(self, number: int, _frame: FrameType | None) -> None:
        for child in self._children:
            child.send_signal(number)

    def _wait(self) -> int:
        """The status of the first rank to fail, or 0."""
        with ThreadPoolExecutor(len(self._children)) as pool:
            for ended in as_completed([pool.submit(child.wait) for child in self._children]):
                status = ended.result()
                if status and status - 128 not in (signal.SIGINT, signal.SIGTERM):
                    self.__exit__()
                    return status
        return max(child.returncode for child in self._children)  # rank 0 wrote its checkpoint


def _environment(rank: int, ranks: int) -> dict[str, str]:
    places = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": ranks, "LOCAL_WORLD_SIZE": ranks}
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    sockets = dict.fromkeys(("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), loopback)
    return os.environ | sockets | {name: str(value) for name, value in places.items()}
