"""The two tables that training changes."""

import mmap
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import torch

from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.jit.simd import CACHE_LINE
from w2v_core.system.machine import available_memory
from w2v_core.train.huffman import NO_PATHS, Paths, huffman_paths
from w2v_core.train.initial import initial_vectors

Rows = dict[str, torch.Tensor]  # the first rows of each of `Tables.blocks`, or a copy of them


@dataclass(frozen=True)
class Tables:
    """Rows are padded with zeros to whole cache lines. The zeros get no gradient, so stay zero."""

    inputs: torch.Tensor  # a row a word
    outputs: torch.Tensor  # a row a word for negative sampling, then a row a node of `paths`
    size: int
    paths: Paths
    trainable: torch.Tensor | None = None  # a factor on each input row's steps; 0 freezes the row

    @classmethod
    def initial(cls, counts: np.ndarray, settings: Settings, device: torch.device) -> "Tables":
        tables = cls.blank(counts, settings, device)
        inputs, done = tables.weights()["inputs"], 0
        for rows in initial_vectors(len(counts), settings.vector_size, settings.seed):
            inputs[done : done + len(rows)] = torch.from_numpy(rows)
            done += len(rows)
        return tables

    @classmethod
    def blank(cls, counts: np.ndarray, settings: Settings, device: torch.device) -> "Tables":
        words = len(counts)
        rows, width = table_shape(words, settings)
        require_memory(rows, width, device)
        inputs, outputs = zeros(words, width, device), zeros(rows - words, width, device)
        first_node = words if settings.negative else 0
        paths = huffman_paths(counts, first_node) if settings.hs else NO_PATHS
        return cls(inputs, outputs, settings.vector_size, paths)

    def step_scales(self) -> torch.Tensor:
        """`trainable`, with ones where it is not set."""
        return self.inputs.new_ones(len(self.inputs)) if self.trainable is None else self.trainable

    @property
    def device(self) -> torch.device:
        return self.inputs.device

    def blocks(self) -> Rows:
        """Views of the input, output and Huffman rows. Each starts with its most visited row."""
        first_node = len(self.outputs) - (len(self.inputs) - 1 if len(self.paths.nodes) else 0)
        outputs, nodes = self.outputs[:first_node], self.outputs[first_node:]
        return {"inputs": self.inputs, "outputs": outputs, "nodes": nodes}

    def weights(self) -> dict[str, torch.Tensor]:
        """Views of the tables without their padding."""
        return {"inputs": self.inputs[:, : self.size], "outputs": self.outputs[:, : self.size]}

    def to_numpy(self) -> dict[str, np.ndarray]:
        """The weights. From a GPU they are a copy."""
        return {name: table.numpy(force=True) for name, table in self.weights().items()}


def table_shape(words: int, settings: Settings) -> tuple[int, int]:
    """The rows of both tables together, and their width."""
    outputs = (words if settings.negative else 0) + (words - 1 if settings.hs else 0)
    return words + outputs, -(-settings.vector_size // CACHE_LINE) * CACHE_LINE


def zeros(rows: int, width: int, device: torch.device) -> torch.Tensor:
    if device.type != "cpu" or not rows:
        return torch.zeros(rows, width, dtype=torch.float32, device=device)
    # Rows are visited at random, so on 4 KB pages most visits would miss the TLB.
    memory = mmap.mmap(-1, rows * width * 4, flags=mmap.MAP_PRIVATE)
    with suppress(AttributeError, OSError):  # not Linux, or a kernel without huge pages
        memory.madvise(mmap.MADV_HUGEPAGE)
    return torch.frombuffer(memory, dtype=torch.float32).view(rows, width)


def copied(rows: torch.Tensor) -> torch.Tensor:
    count, width = rows.shape
    require_memory(count, width, rows.device)
    return zeros(count, width, rows.device).copy_(rows)


def require_memory(rows: int, width: int, device: torch.device) -> None:
    free = _free_on_gpu(device) if device.type == "cuda" else available_memory()
    if (needed := rows * width * 4) > free:
        raise UserError(
            f"The tables need {needed / 2**30:,.1f} GiB ({rows:,} rows of {width:,} floats), and "
            f"{device} has {free / 2**30:,.1f} GiB free. Lower --vector-size or --max-vocab."
        )


def _free_on_gpu(gpu: torch.device) -> int:
    """Includes torch's cache of freed blocks, which the driver counts as in use."""
    kept = torch.cuda.memory_reserved(gpu) - torch.cuda.memory_allocated(gpu)
    return torch.cuda.mem_get_info(gpu)[0] + kept
