"""The logistic loss and its gradient, for a vector of scores at a time.

A score's loss is max(-margin, 0) + log(1 + e^-|margin|). The first terms are summed, and the
second's arguments multiplied, so that one logarithm serves hundreds of scores.
"""

import math
from typing import Any, NamedTuple

from w2v_core.jit import simd
from w2v_core.jit.simd import inlined, splat

# A step multiplies each of 16 lanes by at most 2, and float64 ends at 2^1024: 63 steps.
STEPS_PER_LOG = 46


class Tally(NamedTuple):
    total: float  # float64, without the steps that follow
    steps: int
    shortfalls: Any
    product: Any


@inlined
def new_tally(total: float) -> Tally:
    return Tally(total, 0, splat(0.0), splat(1.0))


@inlined
def weigh(scores: Any, signs: Any, alpha: Any, tally: Tally) -> tuple[Any, Tally]:
    """The step along each row, `alpha * sign * sigmoid(-margin)`. A sign of 0 masks a lane."""
    zero, one = splat(0.0), splat(1.0)
    margins = scores * signs
    shortfall = simd.maximum(zero, zero - margins)
    magnitude = simd.maximum(margins, shortfall)
    # Clamped, since steps any smaller would make denormal numbers, which are slow.
    decay = simd.exp2(simd.maximum(magnitude * splat(-1 / math.log(2)), splat(-30.0)))
    errors = simd.where_positive(margins, decay, one) / (one + decay)
    product = simd.fma(tally.product, decay * (signs * signs), tally.product)
    tally = Tally(tally.total, tally.steps + 1, tally.shortfalls + shortfall, product)
    return errors * (signs * alpha), tally


@inlined
def summed(tally: Tally) -> float:
    total, product = tally.total, 1.0
    for lane in range(simd.LANES):
        total += simd.lane(tally.shortfalls, lane)
        product *= simd.lane(tally.product, lane)
    return total + math.log(product)


@inlined
def with_room(tally: Tally) -> Tally:
    """A tally that can take at least 16 more steps."""
    return new_tally(summed(tally)) if tally.steps > STEPS_PER_LOG else tally
