"""The trainer as a child process. It loads its libraries, then waits to be told what to train."""

import os
import signal
from collections.abc import Callable
from importlib import import_module
from typing import Any

from w2v_core.run.child import serve


def _load() -> Callable[[dict[str, Any]], None]:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # until training begins, Ctrl-C is the parent's
    from w2v_core.records.sampler import start_numba
    from w2v_core.run.job import train_folder
    from w2v_core.run.plan import Plan
    from w2v_core.store.files import Store
    from w2v_core.train.devices import has_gpu_driver

    def train(task: dict[str, Any]) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        train_folder(Plan.from_json(task["plan"]), Store(task["output"]), task["rendezvous"])

    start_numba()
    if os.environ["WORLD_SIZE"] != "1" or has_gpu_driver():
        import_module("torch")
    return train


if __name__ == "__main__":
    # The parent holds the folder's lock, so a trainer must write nothing once the parent is gone.
    serve(_load, orphaned=lambda: os._exit(1))
