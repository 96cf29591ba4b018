"""Lists of batches, and how they are dealt out. An epoch is one such list."""

from collections.abc import Iterable
from typing import NamedTuple

MIXED = 8  # shards that a process has open at once


class Span(NamedTuple):
    """Consecutive batches of one shard."""

    shard: int
    start: int
    stop: int

    @property
    def batches(self) -> range:
        return range(self.start, self.stop)


def length(spans: Iterable[Span]) -> int:
    return sum(span.stop - span.start for span in spans)


def cut(spans: list[Span], batches: int) -> tuple[list[Span], list[Span]]:
    """The first `batches` batches, and the rest."""
    for index, (shard, start, stop) in enumerate(spans):
        if batches < stop - start:
            head = [Span(shard, start, start + batches)] if batches else []
            return spans[:index] + head, [Span(shard, start + batches, stop), *spans[index + 1 :]]
        batches -= stop - start
    return spans, []


def take_turns(spans: list[Span], batches: int, stride: int) -> tuple[list[Span], list[Span]]:
    """Like `cut`, but the first MIXED spans take turns to give `stride` batches.

    A shard is of one source or topic. Mixing them steadies the loss, and in an update keeps the
    new text from being learnt apart from the old.
    """
    taken, rest = [], list(spans)
    while batches and rest:
        shard, start, stop = rest.pop(0)
        end = min(start + min(stride, batches), stop)
        taken.append(Span(shard, start, end))
        batches -= end - start
        if end < stop:
            rest.insert(MIXED - 1, Span(shard, end, stop))
    return taken, rest


def deal(spans: list[Span], hands: int) -> list[list[Span]]:
    """Equal shares, however uneven the shards. Each is contiguous, so few shards are read twice."""
    total, shares = length(spans), []
    for hand in range(hands):
        share, spans = cut(spans, total * (hand + 1) // hands - total * hand // hands)
        shares.append(share)
    return shares
