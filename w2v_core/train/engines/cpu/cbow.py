"""A CBOW step on the CPU: the mean of the context against every output row.

There is little arithmetic, so a strip is as much of a row as the registers hold.
"""

import numpy as np

from w2v_core.jit import simd
from w2v_core.jit.simd import LANES, inlined, load, load_block, opaque, splat, store, u64
from w2v_core.train.engines.cpu.layout import (
    Blocks,
    Counted,
    Model,
    Shape,
    Step,
    Workspace,
    address,
)
from w2v_core.train.engines.cpu.loss import RunningLoss, flushed_if_full, logistic_steps


@inlined
def score(
    shape: Shape, blocks: Blocks, model: Model, context: np.ndarray, step: Step, work: Workspace,
    alpha: float, loss: RunningLoss,
) -> RunningLoss:  # fmt: skip
    side = u64(step.side)
    mean = work.mean[side]
    for column in range(0, blocks.last_column, len(blocks.strip) * LANES):
        _average(shape, model, context, step, mean, column, blocks.strip)
    _average(shape, model, context, step, mean, blocks.last_column, blocks.last_strip)
    for index in range(step.tiles):
        tile = simd.load_addresses(work.rows[side], index * len(blocks.tile), blocks.tile)
        sums, column = simd.zero_block(tile), 0
        while column < shape.size:
            sums = simd.outer((load(mean, column),), load_block(tile, column), sums)
            column = opaque(column + LANES)
        signs = load(work.signs[side], index * LANES)
        steps, loss = logistic_steps(simd.sum_each(sums, tile)[0], signs, splat(alpha), loss)
        store(work.weights[side], index * LANES, steps)
        loss = flushed_if_full(loss)
    return loss


@inlined
def _average(
    shape: Shape, model: Model, context: np.ndarray, step: Step, mean: np.ndarray, column: int,
    strip: Counted,
) -> None:  # fmt: skip
    scale = (splat(np.float32(1) / np.float32(step.last - step.first)),)
    total, at = simd.zero_block(strip), step.first
    while at < step.last:
        word = (address(shape, model.inputs, context[u64(at)]),)
        total = simd.outer(scale, load_block(word, column, strip), total)
        at = opaque(at + 1)
    simd.store_block((mean,), column, total)


@inlined
def apply(
    shape: Shape, blocks: Blocks, model: Model, context: np.ndarray, step: Step, work: Workspace
) -> None:
    side = u64(step.side)
    mean, error = work.mean[side], work.error[0]
    for index in range(step.tiles):
        tile = simd.load_addresses(work.rows[side], index * len(blocks.tile), blocks.tile)
        steps = simd.splat_each(work.weights[side], index * LANES, tile)
        for column in range(0, shape.size, LANES):
            before = simd.step_each(tile, column, steps, load(mean, column))
            so_far = load(error, column) if index else splat(0.0)
            simd.store_block((error,), column, simd.combine(steps, before, (so_far,)))
    for column in range(0, blocks.last_column, len(blocks.strip) * LANES):
        _add_error(shape, model, context, step, error, column, blocks.strip)
    _add_error(shape, model, context, step, error, blocks.last_column, blocks.last_strip)


@inlined
def _add_error(
    shape: Shape, model: Model, context: np.ndarray, step: Step, error: np.ndarray, column: int,
    strip: Counted,
) -> None:  # fmt: skip
    """Each word gets the whole error, as in word2vec.c."""
    held, at = load_block((error,), column, strip), step.first
    while at < step.last:
        word = context[u64(at)]
        gain = held
        if shape.scaled:
            gain = simd.outer((splat(model.trainable[word]),), held, simd.zero_block(strip))
        simd.add_block((address(shape, model.inputs, word),), column, gain)
        at = opaque(at + 1)
