"""The trainer as a child process. It loads torch at once, then waits on stdin for its order."""

import json
import os
import signal
import sys
import threading

from w2v_core.errors import DAMAGE
from w2v_core.run.console import run_program


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # until training begins, Ctrl-C is the parent's
    from w2v_core.records.sampler import start_numba
    from w2v_core.run.job import train_folder
    from w2v_core.run.plan import Plan
    from w2v_core.store.files import Store

    start_numba()
    if line := sys.stdin.readline():
        order = json.loads(line)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=_exit_with_parent, daemon=True).start()
        train_folder(Plan.from_json(order["plan"]), Store(order["output"]), order["rendezvous"])


def _exit_with_parent() -> None:
    """The parent holds the folder's lock, so a trainer must not outlive it."""
    sys.stdin.read()
    os._exit(1)


if __name__ == "__main__":
    run_program(main, DAMAGE)
