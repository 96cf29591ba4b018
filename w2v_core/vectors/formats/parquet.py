"""Vectors as a table: `key`, `vector`, and a column for each attribute, such as `count`."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from w2v_core.errors import UserError
from w2v_core.vectors.formats.streams import Url, reading, replacing
from w2v_core.vectors.table import Contents, Key, VectorTable


def key_column(keys: Sequence[Key], url: Url) -> pa.Array:
    with suppress(pa.ArrowException, OverflowError, UnicodeEncodeError):
        if (column := pa.array(keys)).to_pylist() == list(keys):  # a tuple would become a list
            return column
    raise UserError(
        f"{url} needs keys that are all text or all 64-bit integers. Choose another format."
    )


def write(url: Url, table: VectorTable) -> None:
    numbers = np.ascontiguousarray(table.vectors).ravel()
    columns = {
        "key": key_column(table.index_to_key, url),
        "vector": pa.FixedSizeListArray.from_arrays(numbers, table.vector_size),
    }
    with replacing(url) as file:
        rows = pa.table(columns | table.expandos)
        pq.write_table(rows, file, use_dictionary=False, write_page_checksum=True)


def read(url: Url) -> Contents:
    with reading(url) as file:
        data = file.read()
    try:
        table = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True).read()
        keys, lists = table["key"].to_pylist(), table["vector"]
        (size,) = pc.unique(pc.list_value_length(lists)).to_pylist() or [lists.type.list_size]
        vectors = np.array(pc.list_flatten(lists).to_numpy()).reshape(len(keys), size)
    except (pa.ArrowException, OSError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise UserError(
            f"{url} is not a whole Parquet file with the columns `key` and `vector`, of one size "
            f"({error}). Export it again."
        ) from None
    others = table.drop_columns(["key", "vector"])
    return Contents(keys, vectors, {name: np.array(others[name]) for name in others.column_names})
