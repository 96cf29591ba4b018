"""Any data that a program holds, as an Arrow table. Neither pandas nor Polars is imported."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, count, islice
from typing import Any

import pyarrow as pa

from w2v_core.errors import UserError

COLUMN = "text"  # the name of the only column of data that is not a table
BATCH_ROWS = 10_000  # of an iterable, which are held as Python objects at one time
CAST_BYTES = 16 << 20  # converted at one time, since an array of plain strings holds only 2 GB

_IS_COLUMN = {b"w2v": b"column"}
_TOKENS = pa.list_(pa.string())
_UNCONVERTIBLE = (pa.ArrowException, UnicodeError, OverflowError, TypeError)


def is_columnar(data: Any) -> bool:
    """Whether it is a table or a column, as against a plain iterable."""
    exports = ("__arrow_c_stream__", "__arrow_c_array__", "iloc")
    return isinstance(data, Mapping) or any(hasattr(data, name) for name in exports)


def is_column(table: pa.Table) -> bool:
    """Whether `as_table` made it of a column or a list, whose values have no name of their own."""
    return bool(table.schema.metadata == _IS_COLUMN)


def string_sample(table: pa.Table, size: int) -> list[str]:
    """The first texts of a column. A table has none."""
    is_text = is_column(table) and table[COLUMN].type == pa.string()
    return list(filter(None, table[COLUMN][:size].to_pylist())) if is_text else []


def in_order(items: Iterable[Any]) -> Iterator[Any]:
    """Sorts a set, whose own order changes from one process to the next."""
    return iter(sorted(items, key=str) if isinstance(items, set | frozenset) else items)


def as_table(data: Any) -> pa.Table:
    if isinstance(data, str | bytes | os.PathLike) or not (
        is_columnar(data) or isinstance(data, Iterable)
    ):
        raise UserError(
            f"data must be texts, token lists, a column or a table, not {data!r:.60}. Put a single "
            "text in a list, and give paths as inputs."
        )
    values = _from_columnar(data) if is_columnar(data) else _from_iterable(data)
    if not isinstance(values, pa.Table):
        values = _with_plain_type(values)
        if values.null_count == len(values):
            raise UserError("The input is empty. If it is a generator, it may have been used up.")
        if pa.types.is_struct(values.type):
            values = pa.Table.from_struct_array(values)
        elif values.type == pa.string() or pa.types.is_list(values.type):
            return pa.table({COLUMN: values}, metadata=_IS_COLUMN)
        else:
            raise UserError(
                f"The data holds values of type {values.type}. Give texts, or lists of tokens."
            )
    if not (values.num_rows and values.num_columns):
        raise UserError("The table is empty.")
    names = values.column_names
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise UserError(f"The table has two columns named {twice!r}. Rename or drop one.")
    return pa.table(list(map(_with_plain_type, values.columns)), names)


def _from_columnar(data: Any) -> pa.Table | pa.ChunkedArray:
    if isinstance(data, Mapping):
        return _from_columns(data.items())
    if hasattr(data, "iloc") and data.ndim == 2:  # a DataFrame of pandas
        # An index with a name, such as the time of an event, is a column. Row numbers are not.
        levels = [name for name in data.index.names if name is not None and name not in data]
        index = ((name, data.index.get_level_values(name)) for name in levels)
        return _from_columns(chain(data.items(), index))
    return _column(data)  # a table comes out as a column of structs


def _from_columns(columns: Iterable[tuple[Any, Any]]) -> pa.Table:
    names, arrays = [], []
    for name, values in columns:
        if isinstance(values, str | bytes) or not isinstance(values, Iterable):
            raise UserError(f"A dict must hold a column under each name, and {name!r} has none.")
        names.append(str(name))
        arrays.append(_column(values))
    if len(set(map(len, arrays))) > 1:
        raise UserError(f"The columns {', '.join(names)} must all have the same length.")
    return pa.table(arrays, names)


def _from_iterable(items: Iterable[Any]) -> pa.Table | pa.ChunkedArray:
    rest = in_order(items)
    first = list(islice(rest, 1))
    if first and isinstance(first[0], Mapping):
        rows = [*first, *rest]
        if not all(isinstance(row, Mapping) for row in rows):
            raise UserError("Some rows of the data are dicts, and some are not. Give one kind.")
        names = dict.fromkeys(chain.from_iterable(rows))
        return _from_columns((name, [row.get(name) for row in rows]) for name in names)
    return _texts_or_tokens(chain(first, rest))


def _texts_or_tokens(items: Iterator[Any]) -> pa.ChunkedArray:
    chunks = []
    for start in count(0, BATCH_ROWS):
        if not (batch := list(islice(items, BATCH_ROWS))):
            break
        chunks.append(_batch(batch, start))
    kinds = {chunk.type for chunk in chunks if chunk.null_count < len(chunk)} or {pa.string()}
    if len(kinds) > 1:
        raise UserError("The data has both texts and lists of tokens. Give one kind.")
    kind = kinds.pop()
    return pa.chunked_array([c if c.type == kind else pa.nulls(len(c), kind) for c in chunks], kind)


def _batch(values: list[Any], start: int) -> pa.Array:
    """`start` is the index of the first of `values` in the data."""
    has_texts = any(isinstance(value, str) for value in values)
    cells: list[Any] = []
    for index, value in enumerate(values, start):
        if isinstance(value, str) or _is_missing(value):
            cells.append(value if isinstance(value, str) else None)
        elif _is_sequence(value) and not has_texts:
            cells.append(list(value))
        else:
            expected = "a text, as others are" if has_texts else "a text or a list of tokens"
            raise UserError(f"Item {index} of the data is not {expected}: {value!r:.60}.")
    kind = pa.string() if has_texts else _TOKENS
    try:
        return pa.array(cells, kind)
    except _UNCONVERTIBLE:  # tokens that are numbers, or text that UTF-8 cannot hold
        return pa.array(map(_text if has_texts else _tokens, cells), kind)


def _column(values: Any) -> pa.ChunkedArray:
    if is_columnar(values) and not hasattr(values, "iloc"):  # of Arrow, or it converts itself
        is_chunked = hasattr(values, "__arrow_c_stream__")
        return pa.chunked_array(values if is_chunked else [pa.array(values)])
    values = values if hasattr(values, "dtype") else list(values)
    try:
        array = pa.array(values, from_pandas=True)  # which reads NaN as missing
    except _UNCONVERTIBLE:  # a column of mixed objects, as spreadsheets give
        has_lists = any(map(_is_sequence, values))
        are_lists = has_lists and all(_is_sequence(v) or _is_missing(v) for v in values)
        array = pa.array(map(_tokens if are_lists else _text, values))
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _with_plain_type(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Libraries have several types for the same values, and equal data must be stored alike."""
    kind = _plain_type(column.type)
    if kind == column.type:
        return column
    # Arrow cannot decode a dictionary of string views, so its values are converted first.
    encoded = _plain_type(column.type, keep_dictionaries=True)
    step = max(len(column) * CAST_BYTES // max(column.nbytes, 1), 1)
    pieces = (column[start : start + step] for start in range(0, len(column), step))
    # Concatenating copies a slice, whose offsets would otherwise be those of the whole column.
    chunks = (pa.concat_arrays([chunk]) for piece in pieces for chunk in piece.chunks)
    converted = (chunk.cast(encoded) for chunk in chunks)
    if pa.types.is_dictionary(encoded):  # a cast cannot decode every type, such as intervals
        converted = (chunk.dictionary_decode() for chunk in converted)
    return pa.chunked_array([chunk.cast(kind) for chunk in converted], kind)


def _plain_type(kind: pa.DataType, keep_dictionaries: bool = False) -> pa.DataType:
    plain = partial(_plain_type, keep_dictionaries=keep_dictionaries)
    if pa.types.is_dictionary(kind):
        values = plain(kind.value_type)
        return pa.dictionary(kind.index_type, values) if keep_dictionaries else values
    if pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        return pa.string()
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return pa.list_(plain(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, plain(field.type)) for field in kind])
    return kind


def _is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NA or NaT."""
    is_nan = isinstance(value, float) and value != value
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _text(value: Any) -> str | None:
    """A lone surrogate, which UTF-8 cannot hold, becomes U+FFFD as an undecodable byte does."""
    if _is_missing(value):
        return None
    return str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _tokens(values: Any) -> list[str | None] | None:
    if _is_missing(values):
        return None
    if any(map(_is_sequence, values)):
        raise UserError(f"A token cannot be a list, as in {values!r:.60}. Give a list a sentence.")
    return list(map(_text, values))
