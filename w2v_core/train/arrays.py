"""The arrays that training works on: NumPy's in this machine's memory, and torch's on a GPU.

Loading torch takes longer than training on a small corpus, so only what needs it imports it. The
two libraries spell most operations alike, which lets one function serve both.
"""

from types import ModuleType
from typing import Any

import numpy as np

Array = Any  # `np.ndarray | torch.Tensor`
CPU = "cpu"  # a device goes by torch's name for it, such as "cuda:0"


def library_of(array: Array) -> ModuleType:
    if isinstance(array, np.ndarray):
        return np
    import torch

    return torch


def beside(array: Array, values: np.ndarray) -> Array:
    """`values` in the library, and on the device, of `array`."""
    return library_of(array).asarray(values, device=array.device)


def assign(target: Array, values: np.ndarray, rows: np.ndarray | None = None) -> None:
    """`target[rows] = values`, or all of it, on any device."""
    values = np.require(values, np.float32, "W")  # torch warns of a read-only one
    target[... if rows is None else beside(target, rows)] = beside(target, values)


def to_numpy(array: Array) -> np.ndarray:
    """The same memory, or from a GPU a copy."""
    return array if isinstance(array, np.ndarray) else np.asarray(array.numpy(force=True))
