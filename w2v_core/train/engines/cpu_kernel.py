"""The CPU kernel: SGD on one record at a time, in vector registers.

A record names some output rows, each with a sign: the target (+1) and the negatives (-1), or the
nodes on the target's Huffman path. They are taken a tile at a time. A first pass scores every
input against the tile. A second walks the columns once, with the tile and its gradient held in
registers, so that each output row is read and written once for the whole context.

Sizes are compile-time constants, so there is one compiled kernel, cached on disk, for each `Shape`.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from w2v_core import simd
from w2v_core.simd import LANES, load, splat, store

# A tile, its gradient and its weights each take a register a row: 32 with AVX-512, else 16.
WIDEST_TILE = 8 if LANES == 16 else 6
# The most context words that share a step. More would overshoot on the output rows.
CHUNK = 16
PREFETCH_AHEAD = 2  # records
CACHE_LINE = 16  # floats
# Each step multiplies a lane of the running product by at most 2, and float32 ends at 2^128.
STEPS_PER_LOG = 96

Array = np.ndarray
Tile = tuple[Any, ...]
u64 = np.uint64
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}
_inlined = njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)


class Shape(NamedTuple):
    size: int
    stride: int
    negatives: int
    hierarchical: bool
    cbow: bool
    freezing: bool

    @property
    def tile(self) -> int:
        """The narrowest tile that covers a record's rows in the fewest passes."""
        if self.hierarchical:
            return 6  # paths average about 12 nodes, and a wider tile pads more of them
        rows = 1 + self.negatives
        return math.ceil(rows / math.ceil(rows / WIDEST_TILE))


class Workspace(NamedTuple):
    rows: Array  # offsets of a record's output rows
    signs: Array  # theirs, LANES to a tile, and 0 for the rows that pad the last tile
    weights: Array  # LANES for each input: learning rate times error, for each row of the tile
    hidden: Array  # CBOW's mean of the context, and its gradient

    @classmethod
    def allocate(cls, shape: Shape, longest_path: int) -> "Workspace":
        tiles = math.ceil((1 + shape.negatives + longest_path) / shape.tile)
        floats = (tiles * LANES, CHUNK * LANES, 2 * shape.stride)
        return cls(np.zeros(tiles * shape.tile, np.int64), *map(_aligned_zeros, floats))


def _aligned_zeros(floats: int) -> Array:
    padded = np.zeros(floats + CACHE_LINE, np.float32)
    return padded[-padded.ctypes.data // 4 % CACHE_LINE :][:floats]


@_inlined
def _weigh(scores: Any, signs: Any, alpha: Any, loss: Tile) -> tuple[Any, Tile]:
    """The step along each row, `alpha * sign * sigmoid(-margin)`, and the loss brought up to date.

    The loss is max(-margin, 0) + log(1 + e^-|margin|). It is kept as a sum of the first terms and
    a product of the second's arguments, so that one logarithm serves hundreds of scores.
    """
    zero, one = splat(0.0), splat(1.0)
    margins = scores * signs
    shortfall = simd.maximum(zero, zero - margins)
    magnitude = simd.maximum(margins, shortfall)
    decay = simd.exp2(simd.maximum(magnitude * splat(-1 / math.log(2)), splat(-30.0)))
    errors = simd.where_positive(margins, decay, one) / (one + decay)
    shortfalls, product = loss
    product = simd.fma(product, decay * (signs * signs), product)
    return errors * (signs * alpha), (shortfalls + shortfall, product)


@_inlined
def _settle(loss: Tile, lanes: int) -> float:
    total, product = 0.0, 1.0
    for lane in range(lanes):
        total += simd.lane(loss[0], lane)
        product *= simd.lane(loss[1], lane)
    return total + math.log(product)


@_inlined
def _prefetch_row(table: Array, row: int, stride: int) -> None:
    for column in range(0, stride, CACHE_LINE):
        simd.prefetch(table, row * stride + column)


@cache
def compile_kernel(shape: Shape) -> Callable[..., float]:
    """A function that trains on a batch of records and returns their summed loss."""
    size, stride, each, hierarchical, cbow, freezing = shape
    width = shape.tile
    tile_shape = tuple(range(width))

    def kernel(
        inputs: Array, outputs: Array, trainable: Array,
        path_offsets: Array, path_nodes: Array, path_signs: Array,
        context: Array, offsets: Array, targets: Array, negatives: Array,
        rows: Array, signs: Array, weights: Array, hidden: Array,
        learning_rate: float,
    ) -> float:  # fmt: skip
        alpha, no_loss = splat(learning_rate), (splat(0.0), splat(1.0))
        total, loss, steps = 0.0, no_loss, 0
        for slot in range(each + (each > 0)):
            signs[slot // width * LANES + slot % width] = -1 if slot else 1

        for record in range(len(targets)):
            ahead = u64(min(record + PREFETCH_AHEAD, len(targets) - 1))
            _prefetch_row(inputs, targets[u64(min(record + 8, len(targets) - 1))], stride)
            count = 0
            if each:
                _prefetch_row(outputs, targets[ahead], stride)
                rows[0], count = targets[record] * stride, 1 + each
                for k in range(each):
                    _prefetch_row(outputs, negatives[ahead, k], stride)
                    rows[1 + k] = negatives[record, k] * stride
            if hierarchical:
                word = targets[record]
                for step in range(path_offsets[word], path_offsets[word + 1]):
                    rows[count] = path_nodes[step] * stride
                    signs[count // width * LANES + count % width] = path_signs[step]
                    count += 1
            while count % width:
                rows[count], signs[count // width * LANES + count % width] = rows[count - 1], 0
                count += 1

            first, last = u64(offsets[record]), u64(offsets[record + 1])
            if cbow:
                share = splat(1.0 / (last - first))
                for column in range(0, size, LANES):
                    summed = splat(0.0)
                    for at in range(first, last):
                        summed += load(inputs, context[at] * stride + column)
                    store(hidden, column, summed * share)
                for tile_index in range(count // width):
                    tile = simd.load_offsets(rows, tile_index * width, tile_shape)
                    sums = simd.zero_tile(tile)
                    for column in range(0, size, LANES):
                        sums = simd.fma_tile(
                            simd.load_tile(outputs, tile, column), load(hidden, column), sums
                        )
                    weight, loss = _weigh(
                        simd.sum_each(sums), load(signs, tile_index * LANES), alpha, loss
                    )
                    store(weights, 0, weight)
                    ws = simd.splat_tile(weights, 0, tile)
                    for column in range(0, size, LANES):
                        so_far = load(hidden, stride + column) if tile_index else splat(0.0)
                        store(
                            hidden,
                            stride + column,
                            simd.combine(ws, simd.load_tile(outputs, tile, column), so_far),
                        )
                        simd.add_tile(
                            outputs,
                            tile,
                            column,
                            simd.fma_tile(ws, load(hidden, column), simd.zero_tile(tile)),
                        )
                    steps += 1
                    if steps > STEPS_PER_LOG:
                        total, loss, steps = total + _settle(loss, width), no_loss, 0
                for at in range(first, last):
                    row = context[at] * stride
                    for column in range(0, size, LANES):
                        store(
                            inputs,
                            row + column,
                            load(inputs, row + column) + load(hidden, stride + column),
                        )
                continue
            for start in range(first, last, u64(CHUNK)):
                stop = min(start + u64(CHUNK), last)
                for tile_index in range(count // width):
                    tile = simd.load_offsets(rows, tile_index * width, tile_shape)
                    sign = load(signs, tile_index * LANES)
                    for at in range(start, stop):
                        row = context[at] * stride
                        sums = simd.zero_tile(tile)
                        for column in range(0, size, LANES):
                            sums = simd.fma_tile(
                                simd.load_tile(outputs, tile, column),
                                load(inputs, row + column),
                                sums,
                            )
                        store(weights, np.int64(at - start) * LANES, simd.sum_each(sums))
                    for at in range(start, stop):
                        weight, loss = _weigh(
                            load(weights, np.int64(at - start) * LANES), sign, alpha, loss
                        )
                        store(weights, np.int64(at - start) * LANES, weight)
                    for column in range(0, size, LANES):
                        outs, gradient = simd.load_tile(outputs, tile, column), simd.zero_tile(tile)
                        for at in range(start, stop):
                            place = context[at] * stride + column
                            ws, vector = (
                                simd.splat_tile(weights, np.int64(at - start) * LANES, tile),
                                load(inputs, place),
                            )
                            gradient = simd.fma_tile(ws, vector, gradient)
                            store(inputs, place, simd.combine(ws, outs, vector))
                        simd.add_tile(outputs, tile, column, gradient)
                    steps += np.int64(stop - start)
                    if steps > STEPS_PER_LOG:
                        total, loss, steps = total + _settle(loss, width), no_loss, 0
        return total + _settle(loss, width)

    # Numba names compiled code after the function, and two shapes must not share a name.
    kernel.__qualname__ = "kernel_" + "_".join(str(int(value)) for value in (LANES, *shape))
    compiled: Callable[..., float] = njit(cache=True, **_OPTIONS)(kernel)
    return compiled
