"""Getting records and kernels onto the GPU without stalling it.

All of this also accepts the CPU as its device, which is how Triton's interpreter runs the engine.
"""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from w2v_core.records.batch import concatenate
from w2v_core.records.sampler import Draw
from w2v_core.records.stored import StoredDraw

# Launches that the host may be ahead by. Each keeps its records on the GPU until it has run.
QUEUE_DEPTH = 16

# Triton publishes a new kernel before it has loaded it, so a second thread could launch a null one.
_launching = threading.Lock()


class DeviceRecords(NamedTuple):
    """Records in int32 columns. One of length 0 is a gap, and its other fields mean nothing.

    A context is `length` ids from `words[first:]`, skipping one id, the target, after `left` of
    them. So live contexts point into their sentences, and wide windows take no more memory.
    """

    words: Tensor
    firsts: Tensor
    lefts: Tensor
    lengths: Tensor
    targets: Tensor
    negatives: Tensor  # a row a record


class DeviceBatches(NamedTuple):
    """Consecutive batches. The i-th has the records from `bounds[i]` to `bounds[i + 1]`."""

    records: DeviceRecords
    bounds: list[int]


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    """Starts a copy on the current stream. Torch reuses a pinned buffer only once it has ended."""
    dtype = getattr(torch, array.dtype.name)
    staged = torch.empty(array.shape, dtype=dtype, pin_memory=device.type == "cuda")
    np.copyto(staged.numpy(), array)
    return staged.to(device, non_blocking=True)


def upload_stored(draw: Draw | StoredDraw, batches: range, device: torch.device) -> DeviceBatches:
    parts = [draw.records(range(batch, batch + 1)) for batch in batches]
    words, offsets, targets, negatives = (upload(column, device) for column in concatenate(parts))
    lengths = offsets.diff()
    bounds = np.cumsum([0, *(len(part.targets) for part in parts)]).tolist()
    return DeviceBatches(
        DeviceRecords(words, offsets[:-1], lengths, lengths, targets, negatives), bounds
    )


def launch(kernel: Any, programs: int, first: Tensor, *rest: Any, **constants: Any) -> Any:
    """Returns the compiled kernel."""
    # Triton launches on the thread's current device, wherever the arguments are.
    with _launching, torch.cuda.device_of(first):
        return kernel[(programs,)](first, *rest, enable_fp_fusion=True, **constants)


class Uploader:
    """Threads that upload batches, each on its own stream, while the training stream computes."""

    def __init__(self, device: torch.device, threads: int) -> None:
        self._device, self._on_gpu = device, device.type == "cuda"
        self._pool = ThreadPoolExecutor(threads, initializer=_use_own_stream, initargs=(device,))
        self._queued: deque[torch.cuda.Event] = deque()
        if self._on_gpu:  # side streams do not wait for what has been uploaded so far
            torch.cuda.synchronize(device)

    def submit(self, make: Callable[..., DeviceBatches], *arguments: Any) -> Future[DeviceBatches]:
        """The future is done when the batches are whole on the GPU, so any stream may read it."""

        def make_and_wait() -> DeviceBatches:
            batches = make(*arguments)
            if self._on_gpu:
                torch.cuda.current_stream().synchronize()
            return batches

        return self._pool.submit(make_and_wait)

    def in_use(self, records: DeviceRecords) -> None:
        """Call it after a launch on the training stream that reads `records`."""
        if not self._on_gpu:
            return
        stream = torch.cuda.current_stream(self._device)
        # Torch would give a dropped tensor's memory straight back to the stream that uploaded it,
        # though the launch may not have read it yet.
        for column in records:
            column.record_stream(stream)
        self._queued.append(stream.record_event())
        if len(self._queued) > QUEUE_DEPTH:
            self._queued.popleft().synchronize()


def _use_own_stream(device: torch.device) -> None:
    """A new thread starts on the first GPU's default stream."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.cuda.set_stream(torch.cuda.Stream(device, priority=-1))  # ahead of queued training
