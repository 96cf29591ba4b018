"""Gathers a collection into numbered shards of equal size, whatever the runner's bundles are."""

import time
import uuid
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, NamedTuple

import apache_beam as beam
import pyarrow as pa

from pipelines.transforms.batching import Batched
from w2v_core.store.tables import concatenated, to_bytes

Shard = tuple[int, bytes]  # its number, and an Arrow table
Piece = tuple[str, int, bytes]  # its place, its size, and an Arrow table


class Shards(NamedTuple):
    tables: beam.PCollection[Shard]
    starts: beam.PCollection[list[str]]  # one list, with the place of each shard's first piece


class ToPieces(Batched):
    """A collection has no order. That of arrival stands in, which is a source's own if one worker
    reads it: a piece's place is the time at which it was made."""

    column: ClassVar[pa.Field]
    _last = 0

    def convert(self, batch: list[Any]) -> Iterator[tuple[int, Piece]]:
        table = pa.table([batch], schema=pa.schema([self.column]))
        self._last = max(time.time_ns(), self._last + 1)  # a clock can stand still, or go back
        yield 0, (f"{self._last:020}-{uuid.uuid4().hex[:12]}", table.nbytes, bytes(to_bytes(table)))


def to_shards(collection: beam.PCollection[Any], to_pieces: ToPieces, shard_bytes: int) -> Shards:
    pieces = collection | "To pieces" >> beam.ParDo(to_pieces).with_output_types(Piece)
    starts = (
        pieces
        | "Sizes" >> beam.MapTuple(lambda place, size, _: (place, size))
        | "Gather sizes" >> beam.combiners.ToList()
        | "Plan shards" >> beam.Map(_starts, shard_bytes)
    )
    tables = (
        pieces
        | "Number pieces" >> beam.Map(_numbered, beam.pvalue.AsSingleton(starts))
        | "Shuffle to shards" >> beam.GroupByKey()
        | "Join pieces" >> beam.MapTuple(_joined)
    )
    return Shards(tables, starts)


def _starts(sizes: list[tuple[str, int]], shard_bytes: int) -> list[str]:
    total, so_far, starts = sum(size for _, size in sizes), 0, dict[int, str]()
    shards = -(-total // shard_bytes)
    for place, size in sorted(sizes):
        starts.setdefault(so_far * shards // total, place)
        so_far += size
    return list(starts.values())


def _numbered(piece: Piece, starts: list[str]) -> tuple[int, tuple[str, bytes]]:
    place, _, table = piece
    return bisect_right(starts, place) - 1, (place, table)


def _joined(number: int, pieces: Iterable[tuple[str, bytes]]) -> Shard:
    return number, bytes(to_bytes(concatenated(table for _, table in sorted(pieces))))
