"""A Skip-gram step on the CPU: every word of the context against every output row.

The gradient is applied a strip at a time, with a tile and its gradient held in registers while the
context passes by, so that each output row is written once for all of it.
"""

import numpy as np

from w2v_core.jit import simd
from w2v_core.jit.simd import LANES, SLOTS, inlined, load, load_block, opaque, splat, store, u64
from w2v_core.records.defaults import LONGEST_CHUNK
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

PAIR = (0, 1)  # two words are scored at once, so that each load of an output row serves both
WORDS_PER_VECTOR = LANES // SLOTS  # of scores


@inlined
def score(
    shape: Shape, blocks: Blocks, model: Model, context: np.ndarray, step: Step, work: Workspace,
    alpha: float, loss: RunningLoss,
) -> RunningLoss:  # fmt: skip
    first, last, tiles, side = step
    words, weights, count, at = work.words[u64(side)], work.weights[u64(side)], last - first, 0
    while at < count:  # the last word is repeated if that is needed to make a pair
        for k in PAIR:
            word = context[u64(min(first + at + k, last - 1))]
            words[u64(at + k)] = address(shape, model.inputs, word)
        at = opaque(at + len(PAIR))
    for index in range(tiles):
        tile = simd.load_addresses(work.rows[u64(side)], index * len(blocks.tile), blocks.tile)
        start, at = index * LONGEST_CHUNK * SLOTS, 0
        while at < count:
            some = simd.load_addresses(words, at, PAIR)
            sums, column = simd.zero_block(some, tile), 0
            while column < shape.size:  # unrolled, this would spill registers on AVX2
                sums = simd.outer(load_block(some, column), load_block(tile, column), sums)
                column = opaque(column + LANES)
            simd.store_block((weights,), start + at * SLOTS, simd.sum_each(sums, tile))
            at = opaque(at + len(PAIR))
        # A loop of its own, since two short loops overlap their iterations better than a long one.
        signs_for_one, at = load(work.signs[u64(side)], index * LANES), 0
        while at < count:
            signs = simd.repeat_slots(signs_for_one) if at + 1 < count else signs_for_one
            steps, loss = logistic_steps(
                load(weights, start + at * SLOTS), signs, splat(alpha), loss
            )
            store(weights, start + at * SLOTS, steps)
            at = opaque(at + WORDS_PER_VECTOR)
        loss = flushed_if_full(loss)
    return loss


@inlined
def apply(
    shape: Shape, blocks: Blocks, model: Model, context: np.ndarray, step: Step, work: Workspace
) -> None:
    for index in range(step.tiles):
        tile = simd.load_addresses(work.rows[u64(step.side)], index * len(blocks.tile), blocks.tile)
        for column in range(0, blocks.last_column, len(blocks.strip) * LANES):
            _apply_strip(shape, model, context, step, work, index, tile, column, blocks.strip)
        column = blocks.last_column
        _apply_strip(shape, model, context, step, work, index, tile, column, blocks.last_strip)


@inlined
def _apply_strip(
    shape: Shape, model: Model, context: np.ndarray, step: Step, work: Workspace, index: int,
    tile: tuple[int, ...], column: int, strip: Counted,
) -> None:  # fmt: skip
    words, weights = work.words[u64(step.side)], work.weights[u64(step.side)]
    held, gradient, at = load_block(tile, column, strip), simd.zero_block(tile, strip), 0
    while at < step.last - step.first:
        word, steps = (words[u64(at)],), (index * LONGEST_CHUNK + at) * SLOTS
        old = load_block(word, column, strip)
        start = simd.zero_block(strip) if shape.scaled else old
        new, gradient = simd.trade(weights, steps, held, old, start, gradient)
        if shape.scaled:
            new = simd.outer((splat(model.trainable[context[step.first + at]]),), new, old)
        simd.store_block(word, column, new)
        at = opaque(at + 1)
    simd.add_block(tile, column, gradient)
