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
from typing import NamedTuple

import numpy as np
from numba import njit

from w2v_core import simd
from w2v_core.records.batch import Records
from w2v_core.simd import LANES, inlined, load, load_tile, splat, store
from w2v_core.train.engines.cpu_loss import Tally, new_tally, summed, weigh, with_room
from w2v_core.train.huffman import Paths

# A tile, its gradient and its weights each take a register a row: 32 with AVX-512, else 16.
WIDEST_TILE = 8 if LANES == 16 else 6
CHUNK = 16  # the most context words that share a step; more would overshoot on the output rows
OUTPUTS_AHEAD, INPUTS_AHEAD = 2, 8  # records. A word enters the context before it is the target.
CACHE_LINE = 16  # floats

Rows = tuple[int, ...]  # a tile's offsets in the output table
u64 = np.uint64  # as an index, it spares the check for a negative one


class Shape(NamedTuple):
    size: int
    stride: int  # floats from a row to the next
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


class Model(NamedTuple):
    inputs: np.ndarray
    outputs: np.ndarray
    trainable: np.ndarray  # read only when freezing
    paths: Paths
    chunk: int  # context words that share a step, up to CHUNK


class Workspace(NamedTuple):
    rows: np.ndarray  # offsets of a record's output rows
    signs: np.ndarray  # theirs, LANES to a tile, and 0 for the rows that pad the last tile
    weights: np.ndarray  # LANES for each input: its scores against a tile, then its steps
    mean: np.ndarray  # of CBOW's context
    error: np.ndarray  # the step that each word of that context takes

    @classmethod
    def allocate(cls, shape: Shape, longest_path: int) -> "Workspace":
        tiles = math.ceil((1 + shape.negatives + longest_path) / shape.tile)
        floats = (tiles * LANES, CHUNK * LANES, shape.stride, shape.stride)
        return cls(np.zeros(tiles * shape.tile, np.int64), *map(_aligned_zeros, floats))


def _aligned_zeros(floats: int) -> np.ndarray:
    padded = np.zeros(floats + CACHE_LINE, np.float32)
    return padded[-padded.ctypes.data // 4 % CACHE_LINE :][:floats]


@cache
def compile_kernel(shape: Shape) -> Callable[[Model, Records, Workspace, float], float]:
    """A function that trains on a batch of records, and returns their summed loss."""
    width, negatives, cbow = shape.tile, shape.negatives, shape.cbow
    tile = tuple(range(width))  # only its length matters, which Numba keeps in the type

    def kernel(model: Model, records: Records, work: Workspace, alpha: float) -> float:
        tally = new_tally(0.0)
        for slot in range(1 + negatives if negatives else 0):
            work.signs[_lane_of(slot, width)] = -1 if slot else 1
        for record in range(len(records.targets)):
            _prefetch(shape, model, records, record)
            tiles = _list_outputs(shape, width, model.paths, records, record, work)
            first, last = u64(records.offsets[record]), u64(records.offsets[record + 1])
            context = records.context
            if cbow:
                tally = _cbow(shape, tile, model, context, first, last, tiles, work, alpha, tally)
            else:
                tally = _skipgram(
                    shape, tile, model, context, first, last, tiles, work, alpha, tally
                )
        return summed(tally, width)

    # Numba names compiled code after the function, and two shapes must not share a name.
    kernel.__qualname__ = "kernel_" + "_".join(str(int(value)) for value in (LANES, *shape))
    return njit(cache=True, **simd.KERNEL_OPTIONS)(kernel)


@inlined
def _prefetch(shape: Shape, model: Model, records: Records, record: int) -> None:
    last = len(records.targets) - 1
    soon, later = u64(min(record + OUTPUTS_AHEAD, last)), u64(min(record + INPUTS_AHEAD, last))
    _prefetch_row(model.inputs, records.targets[later], shape.stride)
    if shape.negatives:
        _prefetch_row(model.outputs, records.targets[soon], shape.stride)
        for k in range(shape.negatives):
            _prefetch_row(model.outputs, records.negatives[soon, k], shape.stride)
    if shape.hierarchical:  # only the nodes near a leaf are rare enough to be out of cache
        word = u64(records.targets[soon])
        start, stop = model.paths.offsets[word], model.paths.offsets[word + u64(1)]
        for step in range(max(start, stop - 4), stop):
            _prefetch_row(model.outputs, model.paths.nodes[step], shape.stride)


@inlined
def _prefetch_row(table: np.ndarray, row: int, stride: int) -> None:
    for column in range(0, stride, CACHE_LINE):
        simd.prefetch(table, row * stride + column)


@inlined
def _lane_of(slot: int, width: int) -> np.uint64:
    return u64(slot) // u64(width) * u64(LANES) + u64(slot) % u64(width)


@inlined
def _list_outputs(
    shape: Shape, width: int, paths: Paths, records: Records, record: int, work: Workspace
) -> int:
    """Fills in the record's rows, and the signs that vary. Returns how many tiles they make."""
    target, count = records.targets[record], 0
    if shape.negatives:
        work.rows[0], count = target * shape.stride, 1 + shape.negatives
        for k in range(shape.negatives):
            work.rows[1 + k] = records.negatives[record, k] * shape.stride
    if shape.hierarchical:
        for step in range(u64(paths.offsets[target]), u64(paths.offsets[target + 1])):
            work.rows[count] = paths.nodes[step] * shape.stride
            work.signs[_lane_of(count, width)] = paths.signs[step]
            count += 1
    tiles = (count + width - 1) // width
    for slot in range(count, tiles * width):
        work.rows[slot], work.signs[_lane_of(slot, width)] = work.rows[count - 1], 0
    return tiles


@inlined
def _scores(outputs: np.ndarray, rows: Rows, data: np.ndarray, start: int, size: int) -> object:
    """The dot products of `data[start:]` with the rows, a lane each."""
    sums = simd.zero_tile(rows)
    for column in range(0, size, LANES):
        sums = simd.fma_tile(load_tile(outputs, rows, column), load(data, start + column), sums)
    return simd.sum_each(sums)


@inlined
def _skipgram(
    shape: Shape, tile: Rows, model: Model, context: np.ndarray, first: int, last: int, tiles: int,
    work: Workspace, alpha: float, tally: Tally,
) -> Tally:  # fmt: skip
    inputs, outputs, weights = model.inputs, model.outputs, work.weights
    for start in range(first, last, u64(model.chunk)):
        words = min(u64(model.chunk), last - start)
        for index in range(tiles):
            rows = simd.load_offsets(work.rows, index * len(tile), tile)
            signs = load(work.signs, index * LANES)
            # Two short loops overlap their iterations better than one long one would.
            for i in range(words):
                row = context[start + i] * shape.stride
                store(weights, i * u64(LANES), _scores(outputs, rows, inputs, row, shape.size))
            for i in range(words):
                steps, tally = weigh(load(weights, i * u64(LANES)), signs, splat(alpha), tally)
                store(weights, i * u64(LANES), steps)
            for column in range(0, shape.size, LANES):
                held, gradient = load_tile(outputs, rows, column), simd.zero_tile(rows)
                for i in range(words):
                    word = context[start + i]
                    place = word * shape.stride + column
                    spread, old = (
                        simd.splat_tile(weights, i * u64(LANES), rows),
                        load(inputs, place),
                    )
                    gradient = simd.fma_tile(spread, old, gradient)
                    new = simd.combine(spread, held, old)
                    if shape.freezing:
                        new = simd.fma(new - old, splat(model.trainable[word]), old)
                    store(inputs, place, new)
                simd.add_tile(outputs, rows, column, gradient)
            tally = with_room(tally, len(tile))
    return tally


@inlined
def _cbow(
    shape: Shape, tile: Rows, model: Model, context: np.ndarray, first: int, last: int, tiles: int,
    work: Workspace, alpha: float, tally: Tally,
) -> Tally:  # fmt: skip
    inputs, outputs = model.inputs, model.outputs
    share = splat(np.float32(1) / np.float32(last - first))
    for column in range(0, shape.size, LANES):
        total = splat(0.0)
        for at in range(first, last):
            total += load(inputs, context[at] * shape.stride + column)
        store(work.mean, column, total * share)

    for index in range(tiles):
        rows = simd.load_offsets(work.rows, index * len(tile), tile)
        scores = _scores(outputs, rows, work.mean, 0, shape.size)
        steps, tally = weigh(scores, load(work.signs, index * LANES), splat(alpha), tally)
        store(work.weights, 0, steps)
        spread = simd.splat_tile(work.weights, 0, rows)
        for column in range(0, shape.size, LANES):
            error = load(work.error, column) if index else splat(0.0)
            store(work.error, column, simd.combine(spread, load_tile(outputs, rows, column), error))
            gradient = simd.fma_tile(spread, load(work.mean, column), simd.zero_tile(rows))
            simd.add_tile(outputs, rows, column, gradient)
        tally = with_room(tally, len(tile))

    for at in range(first, last):
        row = context[at] * shape.stride
        share = splat(model.trainable[context[at]] if shape.freezing else np.float32(1))
        for column in range(0, shape.size, LANES):
            error = load(work.error, column)
            store(inputs, row + column, simd.fma(error, share, load(inputs, row + column)))
    return tally
