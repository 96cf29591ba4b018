"""Arrow tables as bytes, for the files and messages that pass between stages."""

from collections.abc import Iterable

import pyarrow as pa

from w2v_core.store.files import Bytes


def to_bytes(table: pa.Table, compression: str | None = "lz4") -> memoryview:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table.combine_chunks())
    return memoryview(sink.getvalue())


def from_bytes(data: Bytes) -> pa.Table:
    options = pa.ipc.IpcReadOptions(use_threads=False)
    return pa.ipc.open_stream(pa.py_buffer(data), options=options).read_all()


def concatenated(messages: Iterable[Bytes]) -> pa.Table | None:
    """The rows of all the messages, or None if there is no message."""
    tables = list(map(from_bytes, messages))
    return pa.concat_tables(tables) if tables else None
