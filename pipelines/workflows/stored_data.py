"""Keeps a Python program's data as Parquet files in the run folder.

From there on they are input files like any others: a cluster's workers can read them, and a file
that has not changed is not cleaned again. So the aim is to leave as many files untouched as can be.

The folder remembers which files are the data. Those that a call replaces stay until it has ended,
so that one which fails or is killed leaves the earlier data whole.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import TYPE_CHECKING

from w2v_core.errors import DamagedError, UserError
from w2v_core.store.files import Store, StoredFile, checksum
from w2v_core.store.run_folder import last_run, write_marker
from w2v_core.system.urls import public

if TYPE_CHECKING:
    import pyarrow as pa

    from pipelines.readers import SourceFile

FOLDER = "python-data"
FILE_BYTES = 16 << 20  # before compression, roughly
ROW_GROUP_BYTES = 1 << 20  # a work unit is a run of row groups, so these are smaller than one
_NAME = re.compile(rf"{FOLDER}/rows-\d+-(\d+)-\w+\.parquet")  # first row, last row, checksum


def data_url(store: Store) -> str:
    return f"{store.url}/{FOLDER}"


def names_data(inputs: Sequence[str]) -> bool:
    return len(inputs) == 1 and inputs[0].endswith(f"/{FOLDER}")


def has_data(store: Store) -> bool:
    return not store.sizes(FOLDER).keys().isdisjoint(last_run(store)["data"])


def data_files(store: Store) -> "list[SourceFile]":
    from pipelines.readers import list_files  # imports an encoding detector

    listed = {f"{FOLDER}/{file.name}": file for file in list_files([data_url(store)], os.devnull)}
    try:
        return [listed[name] for name in last_run(store)["data"]]
    except KeyError as lost:
        raise UserError(f"{store.url}/{lost.args[0]} is missing. Give the data again.") from None


def write_data(store: Store, table: "pa.Table", *, keep_cuts: bool) -> None:
    """Makes `table` the folder's data.

    A run cuts it by size alone, so that its result depends on nothing but the data. An update has
    to `keep_cuts`: files end at the rows where they ended before, and appended rows go into new
    files. Otherwise the old rows that shared a file with them would count as new text too.
    """
    names = map(_NAME.fullmatch, last_run(store)["data"]) if keep_cuts else ()
    cuts = sorted({0, len(table), *(min(int(name[1]), len(table)) for name in names if name)})
    kept = []
    for start, stop in pairwise(cuts):
        step = _rows_in(FILE_BYTES, table[start:stop])
        step = stop - start if stop - start <= 4 * step else step  # a file stays whole if it can
        for first in range(start, stop, step):
            name, content = _encode(table, first, min(first + step, stop))
            kept.append(_write_unless_intact(store, name, content))
    write_marker(store, last_run(store) | {"data": kept})


@contextmanager
def removing_unused_data(store: Store) -> Iterator[None]:
    """At the end, removes the files that are not the data, or all if the inputs are others."""
    before = last_run(store)["inputs"]
    try:
        yield
    finally:
        with suppress(Exception):  # the storage may be what failed; the next command tries again
            last = last_run(store)
            inputs = last["inputs"]
            has_moved = inputs == before and names_data(inputs)
            used = last["data"] if has_moved or public(data_url(store)) in inputs else ()
            store.remove(*filter(_NAME.match, store.sizes(FOLDER).keys() - {*used}))


def _encode(table: "pa.Table", start: int, stop: int) -> tuple[str, bytes]:
    """A file's name and content, which depend on the rows' values and not on their chunks."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows, sink = table[start:stop].combine_chunks(), pa.BufferOutputStream()
    group_rows = _rows_in(ROW_GROUP_BYTES, rows)
    try:
        pq.write_table(rows, sink, group_rows, compression="zstd", store_schema=False)
    except pa.ArrowNotImplementedError as error:
        raise UserError(
            f"A column of the table cannot be stored: {str(error).rstrip('.')}. Name the columns "
            "to read, such as with --text-field, or drop that one."
        ) from None
    content = sink.getvalue().to_pybytes()
    name = f"rows-{start + 1:012}-{start + len(rows):012}-{checksum(content)}.parquet"
    return f"{FOLDER}/{name}", content


def _rows_in(size: int, table: "pa.Table") -> int:
    """About how many rows take `size` bytes. A power of two, so that a few bytes change nothing."""
    return 1 << max((size * len(table) // max(table.nbytes, 1)).bit_length() - 1, 0)


def _write_unless_intact(store: Store, name: str, content: bytes) -> str:
    """Writing the same bytes again would give the file a new timestamp, and so make it look new."""
    try:
        store.read(StoredFile.of(name, content))
    except DamagedError:  # or missing
        store.write(name, content)
    return name
