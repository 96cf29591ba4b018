"""Lists of batches, and how they are dealt out. An epoch is one such list."""

from collections.abc import Iterable
from typing import NamedTuple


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


def deal(spans: list[Span], hands: int) -> list[list[Span]]:
    """Equal shares, however uneven the shards. Each is contiguous, so few shards are read twice."""
    total, shares = length(spans), []
    for hand in range(hands):
        share, spans = cut(spans, total * (hand + 1) // hands - total * hand // hands)
        shares.append(share)
    return shares
