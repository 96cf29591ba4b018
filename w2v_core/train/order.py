"""The order of an epoch's batches, and which rank takes which.

The shards are shuffled and laid end to end, which gives each batch of the epoch a position. A rank
gets a contiguous range of positions, so that few shards are read by two ranks. It works through
that range with OPEN_SHARDS shards taking turns. So what a rank has left is always a few ranges,
and a step or a checkpoint costs the same however many shards there are.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from w2v_core.records.sampler import Keys, permutation

# A shard tends to be of one source or topic. Mixing several steadies the loss, and in an update
# keeps the new text from being learnt apart from the old.
OPEN_SHARDS = 8

Remaining = list[list[list[int]]]  # for each rank, the [start, stop] of its ranges of positions


class Span(NamedTuple):
    """Consecutive batches of one shard."""

    shard: int
    batches: range


class EpochOrder:
    """Says which batch of which shard is at each position of an epoch."""

    def __init__(self, seed: int, epoch: int, batch_counts: np.ndarray) -> None:
        self.epoch = epoch
        self._shards = permutation(Keys.of(seed, epoch).shuffle, len(batch_counts))
        self._starts = np.concatenate([[0], np.cumsum(batch_counts[self._shards])])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def spans(self, positions: range) -> Iterator[Span]:
        while positions:
            index = int(self._starts.searchsorted(positions.start, "right")) - 1
            start, stop = self._starts[index : index + 2].tolist()
            batches = range(positions.start - start, min(positions.stop, stop) - start)
            yield Span(int(self._shards[index]), batches)
            positions = positions[len(batches) :]

    def positions(self, saved: Sequence[int]) -> range:
        """Reads a checkpoint's [start, stop], or the [shard, start, stop] that it may hold."""
        *shard, start, stop = saved
        first = int(self._shard_starts[shard[0]]) if shard else 0
        return range(first + start, first + stop)

    @cached_property
    def _shard_starts(self) -> np.ndarray:
        return self._starts[np.argsort(self._shards)]


class Cursor:
    """Walks through one rank's ranges of positions."""

    def __init__(self, order: EpochOrder, ranges: Iterable[range]) -> None:
        self.order = order
        self._waiting = deque(filter(None, ranges))
        self._open: deque[tuple[Span, range]] = deque()  # with their positions, next turn first
        self.left = sum(map(len, self._waiting))

    def take(self, batches: int, stride: int = 1) -> list[Span]:
        """The next `batches` batches, or all that are left. A turn gives up to `stride` of them."""
        taken = []
        while batches and self.left:
            self._open_shards()
            (shard, rest), positions = self._open.popleft()
            count = min(stride, batches, len(rest))
            taken.append(Span(shard, rest[:count]))
            if count < len(rest):
                self._open.append((Span(shard, rest[count:]), positions[count:]))
            batches, self.left = batches - count, self.left - count
        return taken

    def copy(self) -> "Cursor":
        return Cursor(self.order, self.ranges())

    def ranges(self) -> list[range]:
        """What is left. A cursor that is made from these goes on just as this one would."""
        return [*(positions for _, positions in self._open), *self._waiting]

    def upcoming_shards(self) -> Iterator[int]:
        """The shards that are left, in the order of their next use."""
        waiting = (span.shard for part in self._waiting for span in self.order.spans(part))
        return chain((span.shard for span, _ in self._open), waiting)

    def _open_shards(self) -> None:
        while self._waiting and len(self._open) < OPEN_SHARDS:
            positions = self._waiting.popleft()
            span = next(self.order.spans(positions))
            self._open.append((span, positions[: len(span.batches)]))
            if rest := positions[len(span.batches) :]:
                self._waiting.appendleft(rest)


class Schedule:
    """Every rank's cursor. All ranks keep all of them, so that one can write the checkpoint."""

    def __init__(self, order: EpochOrder, ranks: int, remaining: Remaining | None = None) -> None:
        """Starts the epoch, or goes on from `remaining`, which may be of any number of ranks."""
        parts = [list(map(order.positions, part)) for part in remaining or [[[0, len(order)]]]]
        if len(parts) != ranks:
            parts = split_evenly(list(chain(*parts)), ranks)
        self.epoch, self.cursors = order.epoch, [Cursor(order, part) for part in parts]

    @property
    def left(self) -> int:
        return sum(cursor.left for cursor in self.cursors)

    @property
    def steps(self) -> int:
        """The batches that the busiest rank has left. Any other has at most one fewer."""
        return max(cursor.left for cursor in self.cursors)

    def remaining(self) -> Remaining:
        return [[[part.start, part.stop] for part in cursor.ranges()] for cursor in self.cursors]


def split_evenly(ranges: list[range], count: int) -> list[list[range]]:
    """Cuts the ranges, in their order, into `count` parts whose sizes differ by at most one."""
    total, rest = sum(map(len, ranges)), deque(ranges)
    parts: list[list[range]] = [[] for _ in range(count)]
    for index, part in enumerate(parts):
        wanted = total * (index + 1) // count - total * index // count
        while wanted:
            first = rest.popleft()
            part.append(first[:wanted])
            if first[wanted:]:
                rest.appendleft(first[wanted:])
            wanted -= len(part[-1])
    return parts
