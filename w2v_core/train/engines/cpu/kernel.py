"""The CPU kernel: SGD on one record at a time, in vector registers.

A record names some output rows, each with a sign: the target (+1) and the negatives (-1), or the
nodes on the target's Huffman path. A step first scores the context against them, then applies the
gradient. Two steps are scored before either is applied, which hides the sigmoid's latency.

Sizes are compile-time constants, so there is one compiled kernel, cached on disk, for each `Shape`.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from w2v_core.jit import simd
from w2v_core.jit.cache import cached
from w2v_core.jit.simd import CACHE_LINE, LANES, inlined, u64
from w2v_core.records.batch import Records
from w2v_core.records.defaults import LONGEST_CHUNK
from w2v_core.records.draws import BLOCK, NOISE_PERIOD
from w2v_core.train.engines.cpu import cbow, skipgram
from w2v_core.train.engines.cpu.layout import (
    SIDES,
    Blocks,
    Model,
    Shape,
    Step,
    Table,
    Workspace,
    address,
)
from w2v_core.train.engines.cpu.loss import running_loss, total_of

# How many records ahead rows are prefetched. Input rows are found through the targets, and a word
# is needed as context several records before it is the target, so they are fetched earlier.
NODES_AHEAD, OUTPUTS_AHEAD, INPUTS_AHEAD = 2, 8, 16
REPEATS = BLOCK // NOISE_PERIOD  # how many records of a block have the same negatives
COLD_NODES = 6  # nodes to prefetch at the end of a Huffman path; those nearer the root stay cached


@cache
def compile_kernel(shape: Shape) -> Callable[[Model, Records, Workspace, float], float]:
    """A function that trains on a batch of records, and returns their summed loss."""
    # Numba's cache key covers what a function closes over. That has to be plain values: a
    # compiled function differs from run to run, and the kernel would never be found again.
    blocks, width, negatives, is_cbow = Blocks.of(shape), shape.tile, shape.negatives, shape.cbow

    def kernel(model: Model, records: Records, work: Workspace, alpha: float) -> float:
        for slot in range(1 + negatives if negatives else 0):
            for side in range(SIDES):
                work.signs[side, _lane_of(slot, width)] = -1 if slot else 1
        loss, context, record, first = running_loss(0.0), records.context, 0, 0
        while record < len(records.targets):
            scored = 0
            while scored < SIDES and record < len(records.targets):
                end = records.offsets[u64(record + 1)]
                last = end if is_cbow else min(end, first + model.chunk)
                if last > first:
                    _prefetch(shape, model, records, record)
                    rows, signs = work.rows[u64(scored)], work.signs[u64(scored)]
                    tiles = _list_outputs(shape, width, model, records, record, rows, signs)
                    step = Step(first, last, tiles, scored)
                    if is_cbow:
                        loss = cbow.score(shape, blocks, model, context, step, work, alpha, loss)
                    else:
                        loss = skipgram.score(
                            shape, blocks, model, context, step, work, alpha, loss
                        )
                    bounds = work.bounds[u64(scored)]
                    bounds[0], bounds[1], bounds[2] = first, last, tiles
                    scored = simd.opaque(scored + 1)
                first, record = last, record + (last == end)
            side = 0
            while side < scored:
                bounds = work.bounds[u64(side)]
                step = Step(bounds[0], bounds[1], bounds[2], side)
                if is_cbow:
                    cbow.apply(shape, blocks, model, context, step, work)
                else:
                    skipgram.apply(shape, blocks, model, context, step, work)
                side = simd.opaque(side + 1)
        return total_of(loss)

    sources = [Path(simd.__file__), *sorted(Path(__file__).parent.glob("*.py"))]
    variant = (LANES, LONGEST_CHUNK, BLOCK, NOISE_PERIOD, shape)
    return cached(*sources, variant=variant, **simd.KERNEL_OPTIONS)(kernel)


@inlined
def _prefetch(shape: Shape, model: Model, records: Records, record: int) -> None:
    last = len(records.targets) - 1
    soon, later = u64(min(record + OUTPUTS_AHEAD, last)), u64(min(record + INPUTS_AHEAD, last))
    _prefetch_row(shape, model.inputs, records.targets[later])
    if shape.negatives:
        _prefetch_row(shape, model.outputs, records.targets[soon])
        # A block's negatives are all new in its first records, and fetching them there would stall.
        # So the records of the block before take turns, each fetching a part of one record's.
        next_block, turn = u64(min(record + BLOCK, last)), record // NOISE_PERIOD % REPEATS
        for first in range(0, shape.negatives, REPEATS):
            negative = records.negatives[next_block, min(first + turn, shape.negatives - 1)]
            start = address(shape, model.outputs, negative)
            for column in range(0, shape.stride, CACHE_LINE):
                simd.prefetch_for_later(start, column)
    if shape.hierarchical:
        offsets, nodes, signs = model.paths
        start = offsets[u64(records.targets[later])]
        for step in (start, start + CACHE_LINE):
            simd.prefetch(nodes, step)
            simd.prefetch(signs, step)
        word = u64(records.targets[u64(min(record + NODES_AHEAD, last))])
        for back in range(1, COLD_NODES + 1):
            step = max(offsets[word + u64(1)] - back, offsets[word])
            _prefetch_row(shape, model.nodes, nodes[u64(step)])


@inlined
def _prefetch_row(shape: Shape, table: Table, row: int) -> None:
    start = address(shape, table, row)
    for column in range(0, shape.stride, CACHE_LINE):
        simd.prefetch(start, column)


@inlined
def _lane_of(slot: int, width: int) -> np.uint64:
    return u64(slot) // u64(width) * u64(LANES) + u64(slot) % u64(width)


@inlined
def _list_outputs(
    shape: Shape, width: int, model: Model, records: Records, record: int, rows: np.ndarray,
    signs: np.ndarray,
) -> int:  # fmt: skip
    """Fills in the record's rows, and the signs that vary. Returns how many tiles they make."""
    target, paths, count = records.targets[u64(record)], model.paths, 0
    if shape.negatives:
        rows[0], count = address(shape, model.outputs, target), 1 + shape.negatives
        for k in range(shape.negatives):
            rows[1 + k] = address(shape, model.outputs, records.negatives[u64(record), k])
    if shape.hierarchical:
        for step in range(u64(paths.offsets[u64(target)]), u64(paths.offsets[u64(target + 1)])):
            rows[u64(count)] = address(shape, model.nodes, paths.nodes[step])
            signs[_lane_of(count, width)] = paths.signs[step]
            count = simd.opaque(count + 1)
    tiles = (count + width - 1) // width
    for slot in range(count, tiles * width):
        rows[u64(slot)], signs[_lane_of(slot, width)] = rows[u64(count - 1)], 0
    return tiles
