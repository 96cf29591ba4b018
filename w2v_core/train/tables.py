"""The two tables that training changes."""

import mmap
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.jit.simd import CACHE_LINE
from w2v_core.system.machine import available_memory
from w2v_core.train.arrays import CPU, Array, library_of, to_numpy
from w2v_core.train.huffman import NO_PATHS, Paths, huffman_paths
from w2v_core.train.initial import randomise

Rows = dict[str, Array]  # the first rows of each of `Tables.blocks`, or a copy of them


@dataclass(frozen=True)
class Tables:
    """Rows are padded with zeros to whole cache lines. The zeros get no gradient, so stay zero."""

    inputs: Array  # a row a word
    outputs: Array  # a row a word for negative sampling, then a row a node of `paths`
    size: int
    paths: Paths
    trainable: Array | None = None  # a factor on each input row's steps; 0 freezes the row

    @classmethod
    def initial(cls, counts: np.ndarray, settings: Settings, device: str) -> "Tables":
        tables = cls.blank(counts, settings, device)
        randomise(tables.weights()["inputs"], settings.seed)
        return tables

    @classmethod
    def blank(cls, counts: np.ndarray, settings: Settings, device: str) -> "Tables":
        words = len(counts)
        rows, width = table_shape(words, settings)
        require_memory(rows, width, device)
        inputs, outputs = zeros(words, width, device), zeros(rows - words, width, device)
        first_node = words if settings.negative else 0
        paths = huffman_paths(counts, first_node) if settings.hs else NO_PATHS
        return cls(inputs, outputs, settings.vector_size, paths)

    def step_scales(self) -> Array:
        """`trainable`, with ones where it is not set."""
        ones = library_of(self.inputs).ones_like(self.inputs[:, 0])
        return ones if self.trainable is None else self.trainable

    @property
    def device(self) -> str:
        return str(self.inputs.device)

    def blocks(self) -> Rows:
        """Views of the input, output and Huffman rows. Each starts with its most visited row."""
        first_node = len(self.outputs) - (len(self.inputs) - 1 if len(self.paths.nodes) else 0)
        outputs, nodes = self.outputs[:first_node], self.outputs[first_node:]
        return {"inputs": self.inputs, "outputs": outputs, "nodes": nodes}

    def weights(self) -> dict[str, Array]:
        """Views of the tables without their padding."""
        return {"inputs": self.inputs[:, : self.size], "outputs": self.outputs[:, : self.size]}

    def to_numpy(self) -> dict[str, np.ndarray]:
        """The weights. From a GPU they are a copy."""
        return {name: to_numpy(table) for name, table in self.weights().items()}

    def as_tensors(self) -> "Tables":
        """The same memory, for the engines that are written in torch."""
        import torch

        inputs, outputs = map(torch.asarray, (self.inputs, self.outputs))
        trainable = None if self.trainable is None else torch.asarray(self.trainable)
        return replace(self, inputs=inputs, outputs=outputs, trainable=trainable)


def table_shape(words: int, settings: Settings) -> tuple[int, int]:
    """The rows of both tables together, and their width."""
    outputs = (words if settings.negative else 0) + (words - 1 if settings.hs else 0)
    return words + outputs, -(-settings.vector_size // CACHE_LINE) * CACHE_LINE


def zeros(rows: int, width: int, device: str) -> Array:
    if device != CPU:
        import torch

        return torch.zeros(rows, width, dtype=torch.float32, device=device)
    if not rows:
        return np.zeros((0, width), np.float32)
    # Rows are visited at random, so on 4 KB pages most visits would miss the TLB.
    memory = mmap.mmap(-1, rows * width * 4, flags=mmap.MAP_PRIVATE)
    with suppress(AttributeError, OSError):  # not Linux, or a kernel without huge pages
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.float32).reshape(rows, width)


def copied(rows: Array) -> Array:
    (count, width), device = rows.shape, str(rows.device)
    require_memory(count, width, device)
    copy = library_of(rows).asarray(zeros(count, width, device))
    copy[:] = rows
    return copy


def require_memory(rows: int, width: int, device: str) -> None:
    free = available_memory() if device == CPU else _free_on_gpu(device)
    if (needed := rows * width * 4) > free:
        raise UserError(
            f"The tables need {needed / 2**30:,.1f} GiB ({rows:,} rows of {width:,} floats), and "
            f"{device} has {free / 2**30:,.1f} GiB free. Lower --vector-size or --max-vocab."
        )


def _free_on_gpu(gpu: str) -> int:
    """Includes torch's cache of freed blocks, which the driver counts as in use."""
    import torch

    kept = torch.cuda.memory_reserved(gpu) - torch.cuda.memory_allocated(gpu)
    return torch.cuda.mem_get_info(gpu)[0] + kept
