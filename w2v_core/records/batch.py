"""Training records: one for each centre word, with its context and its negatives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Records(NamedTuple):
    """A batch in columns, all int32. Record i's context is `context[offsets[i]:offsets[i + 1]]`."""

    context: np.ndarray
    offsets: np.ndarray
    targets: np.ndarray
    negatives: np.ndarray  # a row a record

    def slice(self, start: int, stop: int) -> "Records":
        offsets = self.offsets[start : stop + 1]
        context = self.context[offsets[0] : offsets[-1]]
        rows = slice(start, stop)
        return Records(context, offsets - offsets[0], self.targets[rows], self.negatives[rows])


def no_records(negatives: int) -> Records:
    none = np.zeros(0, np.int32)
    return Records(none, np.zeros(1, np.int32), none, np.zeros((0, negatives), np.int32))


def concatenate(batches: Sequence[Records]) -> Records:
    if len(batches) == 1:
        return batches[0]
    lengths = np.concatenate([[0], *(np.diff(batch.offsets) for batch in batches)])
    context, _, targets, negatives = map(np.concatenate, zip(*batches, strict=True))
    return Records(context, lengths.cumsum(dtype=np.int32), targets, negatives)
