"""Where the CPU kernel keeps things: rows in memory, blocks of them in registers, and scratch.

A core does about two multiply-adds in the time of one load or store, so blocks are cut to use each
vector as often as the registers allow.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from w2v_core.jit.simd import CACHE_LINE, FLOAT_BYTES, LANES, REGISTERS, SLOTS, inlined
from w2v_core.records.defaults import LONGEST_CHUNK
from w2v_core.train.huffman import Paths

SIDES = 2  # steps that are under way at once, each on its own side of the workspace
WIDEST_TILE = SLOTS if REGISTERS == 32 else 6  # a tile and its gradient take a register a row

# A size, written as the tuple (0, 1, ..., size - 1). A tuple's length is part of its Numba type, so
# it is known while compiling, as the value of an int is not.
Counted = tuple[int, ...]


class Shape(NamedTuple):
    """All that a kernel is compiled for."""

    size: int
    stride: int  # floats from a row to the next
    negatives: int
    hierarchical: bool
    cbow: bool
    scaled: bool  # whether `Model.trainable` scales the steps of the input rows

    @property
    def tile(self) -> int:
        """Output rows to work on at once: a record's rows, cut into the fewest equal tiles."""
        if self.hierarchical:
            return 6  # paths average about 12 nodes, and a wider tile pads more of them
        rows = 1 + self.negatives
        return math.ceil(rows / math.ceil(rows / WIDEST_TILE))


class Blocks(NamedTuple):
    """A tile is some output rows. A strip is some vectors of a row, and the last may be shorter."""

    tile: Counted
    strip: Counted
    last_strip: Counted
    last_column: int  # where that one starts

    @classmethod
    def of(cls, shape: Shape) -> Self:
        # A strip is as wide as the registers allow. For each of its vectors, Skip-gram needs a
        # register for each row of the tile and of its gradient, and two for a word: old and new.
        widest = (REGISTERS - 2) // (1 if shape.cbow else 2 * shape.tile + 2)
        vectors = math.ceil(shape.size / LANES)
        strip = min(max(widest, 1), vectors)
        ahead = (vectors - 1) // strip * strip
        tile, wide, last = (tuple(range(n)) for n in (shape.tile, strip, vectors - ahead))
        return cls(tile, wide, last, ahead * LANES)


class Table(NamedTuple):
    """The addresses of row 0, in the table that all threads share and in this thread's copy."""

    shared: int
    own: int
    owned: int  # rows below this are in the copy


class Model(NamedTuple):
    inputs: Table
    outputs: Table
    nodes: Table
    trainable: np.ndarray  # the factor on each input row's steps, or empty if all are 1
    paths: Paths
    chunk: int  # context words in one Skip-gram step, at most


@inlined
def address(shape: Shape, table: Table, row: int) -> int:
    return (table.own if row < table.owned else table.shared) + row * shape.stride * FLOAT_BYTES


class Step(NamedTuple):
    """`context[first:last]` against `tiles` tiles of output rows, in row `side` of the workspace.

    Loops over a context count with `opaque`: it is too short to repay LLVM's unrolling.
    """

    first: int
    last: int
    tiles: int
    side: int


class Workspace(NamedTuple):
    """Scratch space. Each array has a row for each side."""

    bounds: np.ndarray  # the step's `first`, `last` and `tiles`
    words: np.ndarray  # addresses of Skip-gram's context
    rows: np.ndarray  # addresses of the output rows
    signs: np.ndarray  # theirs, LANES to a tile, and 0 for the rows that pad the last tile
    weights: np.ndarray  # SLOTS for each tile and input: first its scores, then its steps
    mean: np.ndarray  # of CBOW's context
    error: np.ndarray  # what each word of that context gains

    @classmethod
    def allocate(cls, shape: Shape, longest_path: int) -> Self:
        tiles = math.ceil((1 + shape.negatives + longest_path) / shape.tile)
        integers = (
            np.zeros((SIDES, n), np.int64) for n in (3, LONGEST_CHUNK + 1, tiles * shape.tile)
        )
        floats = (tiles * LANES, tiles * LONGEST_CHUNK * SLOTS, shape.stride, shape.stride)
        return cls(*integers, *map(_aligned_zeros, floats))


def _aligned_zeros(floats: int) -> np.ndarray:
    padded = np.zeros(SIDES * floats + CACHE_LINE, np.float32)
    start = -padded.ctypes.data // FLOAT_BYTES % CACHE_LINE
    return padded[start : start + SIDES * floats].reshape(SIDES, floats)
