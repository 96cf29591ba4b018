"""Starts the trainer, and disturbs it."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.helpers import W2V
from w2v_core.store.files import Store

LONG = ("--epochs", 30)
TORCHRUN = (str(Path(sys.executable).with_name("torchrun")), "--no-python")
ON_LOOPBACK = "--rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1"


def torchrun(ranks, *program):
    """Runs the ranks on loopback, and returns their stdout."""
    command = map(str, [*TORCHRUN, *ON_LOOPBACK.split(), "--nproc-per-node", ranks, *program])
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    return subprocess.check_output(list(command), timeout=300, env=environment, text=True)


def wait_for_checkpoint(folder, process, number=0):
    while process.poll() is None:
        slots = (Store(folder).read_json(f"checkpoints/slot{slot}.json") for slot in (0, 1))
        if any(slot and slot["number"] >= number for slot in slots):
            return
        time.sleep(0.002)
    raise AssertionError(f"Training ended first: {process.communicate()[1]}")


def start_training(folder, flags, launcher=(), **options):
    command = [*launcher, W2V, "train", folder, "--checkpoint-every", 0, *flags]
    return subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True, **options)


def stop_at_checkpoint(folder, flags, stop, number=0):
    process = start_training(folder, flags)
    wait_for_checkpoint(folder, process, number)
    process.send_signal(stop)
    stderr = process.communicate(timeout=60)[1]
    assert process.returncode == (-stop if stop == signal.SIGKILL else 128 + stop), stderr
    return stderr
