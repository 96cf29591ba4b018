"""Calls a stage's step on one Beam element, and packs the rows that it routes onward.

Beam carries bytes, since it would pickle an Arrow slice with its whole parent. A cluster shuffles
the rows themselves. The local runner would hold its whole shuffle in the driver's memory, so
there the rows wait in a scratch file and Beam carries only their address.
"""

import tempfile
from collections.abc import Callable, Iterable
from typing import Any

import pyarrow as pa

from pipelines.stages.stage import Routed
from w2v_core.store.tables import from_bytes, to_bytes

Parcel = bytes | tuple[str, int, int]  # the rows, or their file, offset and size
NO_ROWS = b""


def call_step(
    step: Callable[..., Routed | None], follows_shuffle: bool, scratch: str | None, element: Any
) -> list[tuple[int, Parcel]]:
    routed = step(element[0], _unpack(element[1])) if follows_shuffle else step(element)
    packed = [(partition, bytes(to_bytes(rows))) for partition, rows in routed or ()]
    if not (scratch and packed):
        return list(packed)
    with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as file:
        return [(to, (file.name, file.tell(), file.write(data))) for to, data in packed]


def _unpack(parcels: Iterable[Parcel]) -> pa.Table | None:
    tables = [from_bytes(_content(parcel)) for parcel in parcels if parcel != NO_ROWS]
    return pa.concat_tables(tables) if tables else None


def _content(parcel: Parcel) -> bytes:
    if isinstance(parcel, bytes):
        return parcel
    path, offset, size = parcel
    with open(path, "rb") as file:
        file.seek(offset)
        return file.read(size)
