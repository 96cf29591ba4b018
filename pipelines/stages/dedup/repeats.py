"""Compares a shard with the earlier text that was sent to it, to mark the bytes that repeat."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa

from pipelines.stages.dedup.cuts import gaps, inner_words
from pipelines.stages.dedup.shard import SHORTEST_PASSAGE, TextShard

# Training a quotation twice does less harm than cutting it out of its sentence. So a passage goes
# only if it is this many bytes long, or if its shard repeats it this many times.
LONG_PASSAGE, BOILERPLATE = 300, 4
_EDGE = 32  # bytes


class Repeats:
    """Which bytes of a shard repeat earlier text, and for each paragraph one that it repeats."""

    def __init__(self, shard: TextShard) -> None:
        self._shard = shard
        self.mask = np.zeros(len(shard.data), bool)
        self.originals: dict[int, int] = {}
        self.boilerplate: set[int] = set()  # the rows that repeat what many others do

    def add_near_copies(self, pairs: pa.Table) -> None:
        """Compares each with its closest original that stays, and its closest that may not."""
        if not pairs:
            return
        from pipelines.stages.dedup.edits import repeated_bytes  # loads Numba

        shard, closest = self._shard, dict[tuple[int, bool], tuple[int, bytes]]()
        rows = shard.rows_at(pairs["copy"].to_numpy()).tolist()
        columns = (pairs[name].to_pylist() for name in ("stays", "source", "text"))
        for row, stays, source, text in zip(rows, *columns, strict=True):
            closest.setdefault((row, stays), (source, text))
            self.originals.setdefault(row, source)
        families = defaultdict(list)
        for (row, stays), (source, text) in closest.items():
            families[source, text, stays].append(row)
        for (_, original, stays), family in families.items():
            self.boilerplate.update(family if len(family) >= BOILERPLATE else ())
            spans = list(map(shard.span_of, family))
            masks = repeated_bytes(original, [shard.data[span] for span in spans], stays)
            for span, mask in zip(spans, masks, strict=True):
                self.mask[span] |= mask

    def add_passages(self, pairs: pa.Table) -> None:
        shard, passages = self._shard, []
        data = np.frombuffer(shard.data, np.uint8)
        columns = (pairs[name].to_pylist() for name in ("copy", "source", "text"))
        for place, source, text in zip(*columns, strict=True):
            ours = data[place : place + len(text)]
            differs = ours != np.frombuffer(text, np.uint8, len(ours))
            for start, stop in gaps(differs, SHORTEST_PASSAGE):
                passages.append((*inner_words(shard.data, place + start, place + stop), source))

        times, end = Counter(edge for passage in passages for edge in self._edges(*passage)), -1
        runs: list[list[tuple[int, int, int]]] = []  # of passages that overlap
        for start, stop, source in sorted(passages):
            if start > end:
                runs.append([])
            runs[-1].append((start, stop, source))
            end = max(end, stop)
        for run in runs:
            starts, stops, sources = zip(*run, strict=True)
            is_boilerplate = any(times[e] >= BOILERPLATE for p in run for e in self._edges(*p))
            if max(stops) - starts[0] >= LONG_PASSAGE or is_boilerplate:
                row = int(shard.rows_at(starts[0]))
                self.mask[starts[0] : max(stops)] = True
                self.originals.setdefault(row, sources[0])
                self.boilerplate.update([row] * is_boilerplate)

    def _edges(self, start: int, stop: int, source: int) -> list[tuple[int, bytes]]:
        """What tells a passage from the others of its source. Either end may vary by a word."""
        data = self._shard.data
        return [(source, data[start : start + _EDGE]), (source, data[stop - _EDGE : stop])]
