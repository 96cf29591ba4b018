"""Where a plan is trained: in this process, or in a separate program of one or more ranks."""

import logging
import os
import signal
import socket
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from types import FrameType
from typing import Any, Self

from w2v_core.errors import ExitedError, StoppedError
from w2v_core.run.child import STOPS, Child
from w2v_core.run.export import export
from w2v_core.run.plan import Plan
from w2v_core.store.files import Store

log = logging.getLogger(__name__)

Train = Callable[[Plan, Store], None]  # trains a plan into a folder, and exports there


def train_here(plan: Plan, output: Store) -> None:
    from w2v_core.run.job import train_folder  # loads Numba

    train_folder(plan, output)


def train_in_ranks(plan: Plan, output: Store) -> None:
    with Trainers(plan.settings.nproc) as trainers:
        trainers.train(plan, output)


def train_and_export(plan: Plan, output: Store, train: Train, *, is_main: bool = True) -> None:
    """Trains into `output` and exports there, doing only what is left of that."""
    if not plan.is_trained(output):
        train(plan, output)
    elif is_main:
        log.info("train: up to date")
        export(output, plan.settings)


class Trainers:
    """A child process for each rank. Start them early, since each takes a while to load."""

    def __init__(self, ranks: int) -> None:
        self._children = [
            Child("w2v_core.run", "trainer", env=_environment(rank, ranks)) for rank in range(ranks)
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._children:
            child.close()

    def train(self, plan: Plan, output: Store) -> None:
        """Raises the error of the first rank to fail. Ctrl-C and SIGTERM are passed on to all."""
        previous = [signal.signal(number, self._send_signal) for number in STOPS]
        try:
            with tempfile.TemporaryDirectory() as folder:
                rendezvous = f"file://{folder}/ranks"  # a file, so that no port is opened
                self._call({"plan": plan.to_json(), "output": output.url, "rendezvous": rendezvous})
        finally:
            for number, handler in zip(STOPS, previous, strict=True):
                signal.signal(number, handler)

    def _send_signal(self, number: int, _frame: FrameType | None = None) -> None:
        for child in self._children:
            child.process.send_signal(number)

    def _call(self, task: dict[str, Any]) -> None:
        with ThreadPoolExecutor(len(self._children)) as pool:
            calls = [pool.submit(child.call, task) for child in self._children]
            for call in as_completed(calls):
                error = call.exception()
                # After a stop, rank 0 needs time to write its checkpoint. After a failure, the
                # others would wait for the failed rank until they time out.
                if error and not isinstance(error, StoppedError | ExitedError | KeyboardInterrupt):
                    self._send_signal(signal.SIGKILL)
                    raise error
        for call in calls:
            call.result()


def _environment(rank: int, ranks: int) -> dict[str, str]:
    places = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": ranks, "LOCAL_WORLD_SIZE": ranks}
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    sockets = dict.fromkeys(("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), loopback)
    return os.environ | sockets | {name: str(value) for name, value in places.items()}
