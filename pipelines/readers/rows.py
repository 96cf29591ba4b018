"""The rows of event logs and edge lists: opaque ids, parsed times, and nothing missing."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.readers.fields import NULLS
from pipelines.readers.pieces import DAMAGED, MISSING_VALUE, Piece, Rows, SetAside
from pipelines.readers.times import TimeParser
from w2v_core.config import Settings
from w2v_core.errors import UserError

EVENT_COLUMNS, EDGE_COLUMNS = ("user", "item", "time"), ("source", "target")
# An item may well be called "null" or "N/A". A user of that name is everyone not signed in.
MISSING_IDS, MISSING_OTHERWISE = ["", "\\N"], sorted(NULLS)


class RowMaker:
    """Converts the batches of one file, whose `fields` are in the order of the columns above."""

    def __init__(self, fields: list[str], label: str, settings: Settings) -> None:
        self.names = EVENT_COLUMNS if settings.item_field else EDGE_COLUMNS
        if len(set(fields)) < len(self.names):
            flags = ", ".join(f"--{name}-field" for name in self.names)
            raise UserError(f"{flags} must each name a different column of {label}.")
        self.places = [f"Column {field} of {label}" for field in fields]
        self.times = TimeParser(self.places[-1], settings.time_format, bool(settings.session_gap))

    def pieces(self, source: str, numbers: Sequence[int], columns: list[Any]) -> Iterator[Piece]:
        given = pa.table(list(map(_values, self.names, self.places, columns)), self.names)
        rows = given
        if "time" in self.names:
            rows = given.set_column(2, "time", self.times.parse(given["time"].combine_chunks()))
        yield Rows(source, rows.drop_null())
        is_faulty = np.any([column.is_null().to_numpy() for column in rows.columns], axis=0)
        faulty = given.filter(is_faulty).cast(pa.schema((name, pa.string()) for name in self.names))
        for index, row in zip(np.flatnonzero(is_faulty), faulty.to_pylist(), strict=True):
            place = f"{source} {numbers[int(index)]}"
            if None in row.values():
                yield SetAside(place, MISSING_VALUE, str(row))
            else:
                yield SetAside(place, DAMAGED, f"{row['time']} is not a time; see --time-format")


def _values(name: str, place: str, column: Any) -> pa.Array:
    """Strings, or Parquet's own times, with null for each way of saying that there is none."""
    if isinstance(column, list):
        is_nested = any(isinstance(value, list) for value in column)
        column = pa.array([None if value is None else str(value) for value in column], pa.string())
    else:
        is_nested = pa.types.is_nested(column.type)
    if is_nested:
        raise UserError(f"{place} holds lists. To read them as sequences, give it as --text-field.")
    if name == "time" and pa.types.is_temporal(column.type):
        return column
    if pa.types.is_floating(column.type):  # pandas makes floats of whole numbers that have gaps
        column = pc.if_else(pc.is_finite(column), column, None)
        if pc.all(pc.equal(pc.floor(column), column)).as_py():
            column = column.cast(pa.int64(), safe=False)
    texts = pc.utf8_trim_whitespace(column.cast(pa.string()))
    missing = MISSING_OTHERWISE if name in ("user", "time") else MISSING_IDS
    return pc.if_else(pc.is_in(texts, pa.array(missing)), None, texts)
