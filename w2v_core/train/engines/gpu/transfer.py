"""Getting records and kernels onto the card without stalling it.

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

# Launches that the host may be ahead by. Each keeps its records on the card until it has run.
QUEUE_DEPTH = 16

# Triton publishes a new kernel before it has loaded it, so a second thread could launch a null one.
_launching = threading.Lock()


class CardRecords(NamedTuple):
    """Records in int32 columns. One of length 0 is a gap, and its other fields mean nothing.

    A context is `length` ids from `words[first:]`, stepping over one id after `left` of them. A
    live context is so a view of its sentence, and a window takes the same room however wide it is.
    """

    words: Tensor
    firsts: Tensor
    lefts: Tensor
    lengths: Tensor
    targets: Tensor
    negatives: Tensor  # a row a record


class Piece(NamedTuple):
    """Consecutive batches. The i-th has the records from `bounds[i]` to `bounds[i + 1]`."""

    records: CardRecords
    bounds: list[int]


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    """Starts a copy on the current stream. Torch reuses a pinned buffer only once it has ended."""
    dtype = getattr(torch, array.dtype.name)
    staged = torch.empty(array.shape, dtype=dtype, pin_memory=device.type == "cuda")
    np.copyto(staged.numpy(), array)
    return staged.to(device, non_blocking=True)


def upload_stored(draw: Draw | StoredDraw, batches: range, device: torch.device) -> Piece:
    parts = [draw.records(range(batch, batch + 1)) for batch in batches]
    words, offsets, targets, negatives = (upload(column, device) for column in concatenate(parts))
    lengths = offsets.diff()
    bounds = np.cumsum([0, *(len(part.targets) for part in parts)]).tolist()
    return Piece(CardRecords(words, offsets[:-1], lengths, lengths, targets, negatives), bounds)


def launch(kernel: Any, programs: int, first: Tensor, *rest: Any, **constants: Any) -> Any:
    """Returns the compiled kernel."""
    # Triton launches on the thread's current device, wherever the arguments are.
    with _launching, torch.cuda.device_of(first):
        return kernel[(programs,)](first, *rest, enable_fp_fusion=True, **constants)


class Loader:
    """Threads that make pieces, each on a stream of its own, while the training stream computes."""

    def __init__(self, device: torch.device, threads: int) -> None:
        self._device, self._on_card = device, device.type == "cuda"
        self._pool = ThreadPoolExecutor(threads, initializer=_take_stream, initargs=(device,))
        self._queued: deque[torch.cuda.Event] = deque()
        if self._on_card:  # side streams do not wait for what has been uploaded so far
            torch.cuda.synchronize(device)

    def submit(self, make: Callable[..., Piece], *arguments: Any) -> Future[Piece]:
        """The future is done when the piece is whole on the card, so any stream may read it."""

        def make_and_wait() -> Piece:
            piece = make(*arguments)
            if self._on_card:
                torch.cuda.current_stream().synchronize()
            return piece

        return self._pool.submit(make_and_wait)

    def in_use(self, records: CardRecords) -> None:
        """Call it after a launch on the training stream that reads `records`."""
        if not self._on_card:
            return
        stream = torch.cuda.current_stream(self._device)
        for column in records:  # or its own stream could reuse the memory as soon as it is dropped
            column.record_stream(stream)
        self._queued.append(stream.record_event())
        if len(self._queued) > QUEUE_DEPTH:
            self._queued.popleft().synchronize()


def _take_stream(device: torch.device) -> None:
    """A new thread starts on the first card's default stream."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.cuda.set_stream(torch.cuda.Stream(device, priority=-1))  # ahead of queued training
