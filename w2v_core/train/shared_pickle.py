"""Hands large arrays to spawned processes without giving each a copy."""

import pickle
from typing import Any

import numpy as np
import torch

ALIGNMENT = 64  # bytes


class SharedPickle:
    """A pickled value whose NumPy and Arrow buffers are held in tensors.

    Torch sends a tensor to a child process by moving it to shared memory, once. So all children
    that are sent this, and `load` it, read the same pages.
    """

    def __init__(self, value: Any) -> None:
        buffers: list[pickle.PickleBuffer] = []
        self._body = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        # One tensor for all, since each takes a file descriptor. Padding keeps the buffers aligned.
        sizes = np.array([buffer.raw().nbytes for buffer in buffers], np.int64)
        starts = np.concatenate([[0], np.cumsum(-(-sizes // ALIGNMENT) * ALIGNMENT)])
        self._places = [slice(at, at + size) for at, size in zip(starts, sizes, strict=False)]
        self._memory = torch.zeros(starts[-1], dtype=torch.uint8, device="cpu")
        for place, buffer in zip(self._places, buffers, strict=True):
            self._memory.numpy()[place] = buffer.raw()

    def load(self) -> Any:
        return pickle.loads(self._body, buffers=[self._memory.numpy()[at] for at in self._places])
