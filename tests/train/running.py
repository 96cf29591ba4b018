"""Starts the trainer, and disturbs it."""

import signal
import subprocess
import time

from tests.helpers import W2V
from w2v_core.store.files import Store

LONG = ("--epochs", 30)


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
