"""Parquet: only the chosen columns are read, and a large file splits by row group."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.readers import limits
from pipelines.readers.containers import Document
from pipelines.readers.nested import NestedSample, value_at
from pipelines.readers.pieces import Piece
from pipelines.readers.records import SAMPLE_RECORDS, Selection
from w2v_core.config import Settings
from w2v_core.errors import UserError

MAX_BATCH_ROWS = 65_536


def row_group_spans(document: Document, unit_bytes: int) -> list[range]:
    """Runs of row groups that each hold about `unit_bytes`."""
    with _opened(document) as file:
        spans, start, size = [], 0, 0
        for index in range(file.num_row_groups):
            size += file.metadata.row_group(index).total_byte_size
            if size >= unit_bytes or index + 1 == file.num_row_groups:
                spans.append(range(start, index + 1))
                start, size = index + 1, 0
        return spans


def read(document: Document, settings: Settings, span: range | None) -> Iterator[Piece]:
    with _opened(document) as file:
        if not file.metadata.num_rows:
            return
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        row_bytes = sum(group.total_byte_size for group in groups) / file.metadata.num_rows
        batch_rows = min(int(limits.PIECE_CHARS / (row_bytes + 1)) + 1, MAX_BATCH_ROWS)

        first = next(file.iter_batches(min(batch_rows, SAMPLE_RECORDS), use_threads=False))
        sample = NestedSample(_as_records(first), document.label)
        selection = Selection(sample.values, document.label, settings)
        yield from selection.notes
        paths = [sample.paths[field] for field in selection.fields]

        span = span or range(len(groups))
        count = sum(group.num_rows for group in groups[: span.start])
        roots = sorted({path[0] for path in paths})
        for batch in file.iter_batches(batch_rows, span, roots, use_threads=False):
            columns = [_column(batch[root], tuple(rest)) for root, *rest in paths]
            numbers = range(count + 1, count + len(batch) + 1)
            yield from selection.pieces(f"{document.label} row", numbers, columns)
            count += len(batch)


def _as_records(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    columns = [
        pa.nulls(len(column)) if pa.types.is_temporal(column.type) else _column(column, ())
        for column in batch.columns  # Python's datetime cannot hold every time that Arrow can
    ]
    records: list[dict[str, Any]] = pa.record_batch(columns, batch.schema.names).to_pylist()
    return records


def _column(column: pa.Array, path: tuple[str, ...]) -> Any:
    if path:
        return [value_at(value, path) for value in column.to_pylist()]
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        try:  # older writers do not mark their strings as such
            return column.cast(pa.string())
        except pa.ArrowInvalid:
            return pa.array([value and value.hex() for value in column.to_pylist()], pa.string())
    return column


@contextmanager
def _opened(document: Document) -> Iterator[pq.ParquetFile]:
    try:
        with document.seekable() as stream:
            yield pq.ParquetFile(stream, buffer_size=limits.MB, pre_buffer=False)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if getattr(error, "errno", None):  # from storage; Arrow's complaints have no errno
            raise
        raise UserError(
            f"{document.label} is truncated or is not Parquet ({error}). Write or copy it again."
        ) from error
