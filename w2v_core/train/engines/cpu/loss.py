"""The logistic loss and its gradient, for a vector of scores at a time.

A score's loss is max(-margin, 0) + log(1 + e^-|margin|). The first terms are summed, and the
second's arguments multiplied, so that one logarithm serves hundreds of scores.
"""

import math
from typing import Any, NamedTuple

from w2v_core.jit import simd
from w2v_core.jit.simd import inlined, splat

# The product has to be logged before it overflows. A step at most doubles each of up to 16 lanes,
# and float64 ends at 2^1024, so 63 steps fit. This leaves room for 16 more after each check.
STEPS_PER_LOG = 46


class RunningLoss(NamedTuple):
    total: float  # float64: the loss up to the last logarithm
    steps: int  # since then
    linear_terms: Any  # their sum of max(-margin, 0), in each lane
    product: Any  # and their product of 1 + e^-|margin|


@inlined
def running_loss(total: float) -> RunningLoss:
    return RunningLoss(total, 0, splat(0.0), splat(1.0))


@inlined
def logistic_steps(
    scores: Any, signs: Any, alpha: Any, loss: RunningLoss
) -> tuple[Any, RunningLoss]:
    """The step along each row, `alpha * sign * sigmoid(-margin)`. A sign of 0 masks a lane."""
    zero, one = splat(0.0), splat(1.0)
    margins = scores * signs
    linear_term = simd.maximum(zero, zero - margins)
    magnitude = simd.maximum(margins, linear_term)
    # Clamped, since steps any smaller would make denormal numbers, which are slow.
    decay = simd.exp2(simd.maximum(magnitude * splat(-1 / math.log(2)), splat(-30.0)))
    errors = simd.where_positive(margins, decay, one) / (one + decay)
    product = simd.fma(loss.product, decay * (signs * signs), loss.product)
    loss = RunningLoss(loss.total, loss.steps + 1, loss.linear_terms + linear_term, product)
    return errors * (signs * alpha), loss


@inlined
def total_of(loss: RunningLoss) -> float:
    total, product = loss.total, 1.0
    for lane in range(simd.LANES):
        total += simd.lane(loss.linear_terms, lane)
        product *= simd.lane(loss.product, lane)
    return total + math.log(product)


@inlined
def flushed_if_full(loss: RunningLoss) -> RunningLoss:
    """The same loss, in a form that can take at least 16 more steps without overflowing."""
    return running_loss(total_of(loss)) if loss.steps > STEPS_PER_LOG else loss
