"""Every key's neighbours as one file, for serving without a vector search."""

from collections.abc import Iterator

import numpy as np

from w2v_core.errors import UserError
from w2v_core.vectors.cells import cell
from w2v_core.vectors.formats.streams import Url, replacing, split_suffix
from w2v_core.vectors.search import NO_ROW, QUERY_BLOCK, top_k
from w2v_core.vectors.table import VectorTable

COLUMNS = ("key", "rank", "neighbour", "cosine")
KEYS_AT_ONCE = 16 * QUERY_BLOCK
DELIMITERS = {".tsv": "\t", ".csv": ","}
Blocks = Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]  # COLUMNS, keys as rows


def write_neighbour_table(table: VectorTable, url: Url, topn: int, candidates: np.ndarray) -> None:
    suffix, blocks = split_suffix(url)[1], _blocks(table, topn, candidates)
    if suffix == ".parquet":
        _write_parquet(table, url, blocks)
    elif suffix in DELIMITERS:
        _write_delimited(table, url, blocks, DELIMITERS[suffix])
    else:
        raise UserError(f"{url} names no table format. End it with .tsv, .csv or .parquet.")


def _blocks(table: VectorTable, topn: int, candidates: np.ndarray) -> Blocks:
    for start in range(0, len(table), KEYS_AT_ONCE):
        own = np.arange(start, min(start + KEYS_AT_ONCE, len(table)))
        rows, cosines = top_k(table.vectors[own], table.vectors, topn, candidates, own[:, None])
        query, place = np.nonzero(rows != NO_ROW)
        yield own[query], place + 1, rows[query, place], cosines[query, place]


def _write_delimited(table: VectorTable, url: Url, blocks: Blocks, delimiter: str) -> None:
    try:
        keys = np.array([cell(key, delimiter).encode() for key in table.index_to_key], object)
    except UnicodeEncodeError as error:
        raise UserError(f"{url}: the key {error.object!r} is not valid Unicode. Drop it.") from None
    line = delimiter.join(("%b", "%d", "%b", "%.6f\n")).encode()
    with replacing(url) as file:
        file.write(f"{delimiter.join(COLUMNS)}\n".encode())
        for own, ranks, rows, cosines in blocks:
            cells = zip(keys[own], ranks.tolist(), keys[rows], cosines.tolist(), strict=True)
            file.write(b"".join(line % row for row in cells))


def _write_parquet(table: VectorTable, url: Url, blocks: Blocks) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from w2v_core.vectors.formats.parquet import key_column

    keys = key_column(table.index_to_key, url)
    schema = pa.schema(zip(COLUMNS, (keys.type, pa.int32(), keys.type, pa.float32()), strict=True))
    with replacing(url) as file, pq.ParquetWriter(file, schema) as writer:
        for own, ranks, rows, cosines in blocks:
            writer.write_table(
                pa.table([keys.take(own), ranks, keys.take(rows), cosines], schema=schema)
            )
