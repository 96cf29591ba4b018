"""The CPU kernel: SGD on one record at a time, in vector registers.

A record names some output rows, each with a sign: the target (+1) and the negatives (-1), or the
nodes on the target's Huffman path. They are taken a tile at a time. A first pass scores every
input against the tile. A second walks the columns once, with the tile and its gradient held in
registers, so that each output row is read and written once for the whole context. Each record is
scored before the one ahead of it is applied, which hides the sigmoid's latency.

Sizes are compile-time constants, so there is one compiled kernel, cached on disk, for each `Shape`.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from w2v_core import simd
from w2v_core.records.batch import Records
from w2v_core.simd import LANES, SLOTS, inlined, load, load_tile, opaque, splat, store
from w2v_core.train.engines.cpu_loss import Tally, new_tally, summed, weigh, with_room
from w2v_core.train.huffman import Paths

# A tile, its gradient and its weights each take a register a row: 32 with AVX-512, else 16.
WIDEST_TILE = SLOTS if LANES == 16 else 6
CHUNK = 16  # the most context words that share a step; more would overshoot on the output rows
OUTPUTS_AHEAD, INPUTS_AHEAD = 3, 10  # records. A word enters the context before it is the target.
CACHE_LINE = 16  # floats

Tile = tuple[int, ...]  # offsets in the output table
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
    chunk: int  # context words that share a step: up to CHUNK, or all of them in CBOW


class Workspace(NamedTuple):
    """Scratch space. Each array has two rows, for the two steps that are under way."""

    rows: np.ndarray  # offsets of the output rows
    signs: np.ndarray  # theirs, LANES to a tile, and 0 for the rows that pad the last tile
    weights: np.ndarray  # SLOTS for each tile and input: first its scores, then its steps
    mean: np.ndarray  # of CBOW's context
    error: np.ndarray  # what each word of that context gains

    @classmethod
    def allocate(cls, shape: Shape, longest_path: int) -> "Workspace":
        tiles = math.ceil((1 + shape.negatives + longest_path) / shape.tile)
        floats = (tiles * LANES, tiles * CHUNK * SLOTS, shape.stride, shape.stride)
        aligned = (_aligned_zeros(2 * count).reshape(2, count) for count in floats)
        return cls(np.zeros((2, tiles * shape.tile), np.int64), *aligned)


class Step(NamedTuple):
    """`context[first:last]` against `tiles` tiles of output rows, in row `side` of the workspace.

    Loops over a context count with `opaque`: it is too short to repay LLVM's unrolling.
    """

    first: int
    last: int
    tiles: int
    side: int


def _aligned_zeros(floats: int) -> np.ndarray:
    padded = np.zeros(floats + CACHE_LINE, np.float32)
    return padded[-padded.ctypes.data // 4 % CACHE_LINE :][:floats]


@cache
def compile_kernel(shape: Shape) -> Callable[[Model, Records, Workspace, float], float]:
    """A function that trains on a batch of records, and returns their summed loss."""
    width, negatives, cbow = shape.tile, shape.negatives, shape.cbow
    like = tuple(range(width))  # stands for a tile: Numba keeps a tuple's length in its type
    score, apply = (_score_cbow, _apply_cbow) if cbow else (_score_skipgram, _apply_skipgram)

    def kernel(model: Model, records: Records, work: Workspace, alpha: float) -> float:
        for slot in range(1 + negatives if negatives else 0):
            for side in range(2):
                work.signs[side, _lane_of(slot, width)] = -1 if slot else 1
        tally, record, behind = new_tally(0.0), 0, Step(0, 0, 0, 0)
        while record < len(records.targets) or behind.tiles:
            step = Step(behind.last, behind.last, 0, 1 - behind.side)
            if record < len(records.targets):
                end = records.offsets[u64(record + 1)]
                _prefetch(shape, model, records, record)
                tiles = _list_outputs(shape, width, model.paths, records, record, work, step.side)
                last = min(end, step.first + model.chunk)
                if last > step.first:
                    step = Step(step.first, last, tiles, step.side)
                    tally = score(shape, like, model, records.context, step, work, alpha, tally)
                record += last == end
            if behind.tiles:
                apply(shape, like, model, records.context, behind, work)
            behind = step
        return summed(tally)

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
    shape: Shape,
    width: int,
    paths: Paths,
    records: Records,
    record: int,
    work: Workspace,
    side: int,
) -> int:
    """Fills in the record's rows, and the signs that vary. Returns how many tiles they make."""
    rows, signs = work.rows[u64(side)], work.signs[u64(side)]
    target, count = records.targets[record], 0
    if shape.negatives:
        rows[0], count = target * shape.stride, 1 + shape.negatives
        for k in range(shape.negatives):
            rows[1 + k] = records.negatives[record, k] * shape.stride
    if shape.hierarchical:
        for step in range(u64(paths.offsets[target]), u64(paths.offsets[target + 1])):
            rows[count] = paths.nodes[step] * shape.stride
            signs[_lane_of(count, width)] = paths.signs[step]
            count += 1
    tiles = (count + width - 1) // width
    for slot in range(count, tiles * width):
        rows[slot], signs[_lane_of(slot, width)] = rows[count - 1], 0
    return tiles


@inlined
def _products(
    outputs: np.ndarray, tile: Tile, data: np.ndarray, one: int, other: int, size: int
) -> tuple[Any, Any]:
    """Lane-wise dot products of the tile's rows with `data[one:]`, and with `data[other:]`."""
    sums = other_sums = simd.zero_tile(tile)
    for column in range(0, size, LANES):
        held = load_tile(outputs, tile, column)
        sums = simd.fma_tile(held, load(data, one + column), sums)
        other_sums = simd.fma_tile(held, load(data, other + column), other_sums)
    return sums, other_sums


@inlined
def _score_skipgram(
    shape: Shape, like: Tile, model: Model, context: np.ndarray, step: Step, work: Workspace,
    alpha: float, tally: Tally,
) -> Tally:  # fmt: skip
    """Takes two words at a time where a vector has room for the scores of both."""
    first, last, tiles, side = step
    weights, stride = work.weights[u64(side)], shape.stride
    for index in range(tiles):
        tile = simd.load_offsets(work.rows[u64(side)], index * len(like), like)
        start, at = (index * CHUNK - first) * SLOTS, first
        while at < last:
            one, other = context[u64(at)] * stride, context[u64(min(at + 1, last - 1))] * stride
            sums, other_sums = _products(model.outputs, tile, model.inputs, one, other, shape.size)
            store(weights, start + at * SLOTS, simd.sum_each(sums, other_sums))
            at = opaque(at + LANES // SLOTS)
        # A loop of its own, since two short loops overlap their iterations better than a long one.
        signs_for_one, at = load(work.signs[u64(side)], index * LANES), first
        while at < last:
            signs = simd.repeat_slots(signs_for_one) if at + 1 < last else signs_for_one
            steps, tally = weigh(load(weights, start + at * SLOTS), signs, splat(alpha), tally)
            store(weights, start + at * SLOTS, steps)
            at = opaque(at + LANES // SLOTS)
        tally = with_room(tally)
    return tally


@inlined
def _apply_skipgram(
    shape: Shape, like: Tile, model: Model, context: np.ndarray, step: Step, work: Workspace
) -> None:
    first, last, tiles, side = step
    inputs, outputs, weights = model.inputs, model.outputs, work.weights[u64(side)]
    for index in range(tiles):
        tile = simd.load_offsets(work.rows[u64(side)], index * len(like), like)
        start = (index * CHUNK - first) * SLOTS
        for column in range(0, shape.size, LANES):
            held, gradient, at = load_tile(outputs, tile, column), simd.zero_tile(tile), first
            while at < last:
                word = context[u64(at)]
                place = word * shape.stride + column
                steps, old = simd.splat_tile(weights, start + at * SLOTS, tile), load(inputs, place)
                gradient, new = simd.fma_tile(steps, old, gradient), simd.combine(steps, held, old)
                if shape.freezing:
                    new = simd.fma(new - old, splat(model.trainable[word]), old)
                store(inputs, place, new)
                at = opaque(at + 1)
            simd.add_tile(outputs, tile, column, gradient)


@inlined
def _score_cbow(
    shape: Shape, like: Tile, model: Model, context: np.ndarray, step: Step, work: Workspace,
    alpha: float, tally: Tally,
) -> Tally:  # fmt: skip
    first, last, tiles, side = step
    mean, share = work.mean[u64(side)], splat(np.float32(1) / np.float32(last - first))
    for column in range(0, shape.size, LANES):
        total, at = splat(0.0), first
        while at < last:
            total += load(model.inputs, context[u64(at)] * shape.stride + column)
            at = opaque(at + 1)
        store(mean, column, total * share)
    for index in range(tiles):
        tile = simd.load_offsets(work.rows[u64(side)], index * len(like), like)
        sums, _ = _products(model.outputs, tile, mean, 0, 0, shape.size)
        scores, signs = simd.sum_each(sums, ()), load(work.signs[u64(side)], index * LANES)
        steps, tally = weigh(scores, signs, splat(alpha), tally)
        store(work.weights[u64(side)], index * LANES, steps)
        tally = with_room(tally)
    return tally


@inlined
def _apply_cbow(
    shape: Shape, like: Tile, model: Model, context: np.ndarray, step: Step, work: Workspace
) -> None:
    at, last, tiles, side = step
    inputs, outputs, mean, error = model.inputs, model.outputs, work.mean[u64(side)], work.error[0]
    for index in range(tiles):
        tile = simd.load_offsets(work.rows[u64(side)], index * len(like), like)
        steps = simd.splat_tile(work.weights[u64(side)], index * LANES, tile)
        for column in range(0, shape.size, LANES):
            so_far = load(error, column) if index else splat(0.0)
            store(error, column, simd.combine(steps, load_tile(outputs, tile, column), so_far))
            gradient = simd.fma_tile(steps, load(mean, column), simd.zero_tile(tile))
            simd.add_tile(outputs, tile, column, gradient)
    while at < last:
        word = context[u64(at)]
        share = splat(model.trainable[word] if shape.freezing else np.float32(1))
        for column in range(0, shape.size, LANES):
            place = word * shape.stride + column
            store(inputs, place, simd.fma(load(error, column), share, load(inputs, place)))
        at = opaque(at + 1)
