"""The earlier text of a file that is being written, for a unit that has to be cleaned again.

The file itself may hold anything by now. So a part that was made from several files notes where
each one's rows end, and the rows of one can be carried over without those of its neighbours.
"""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from pipelines.readers import Note, Unit, read_unit
from pipelines.readers.pieces import Piece
from pipelines.readers.units import Part
from w2v_core.config import Settings
from w2v_core.errors import DamagedError, UserError
from w2v_core.store import manifest
from w2v_core.store.files import Store, sealed
from w2v_core.store.tables import from_bytes

UNITS = "manifests/units.json"
ENDS = "ends.json"  # for each file of the unit, the rows so far of each kind of shard


@dataclass(frozen=True)
class StoredRows:
    """One file's rows in a stored part."""

    part: manifest.Part
    index: int

    def tables(self, store: Store) -> Iterator[tuple[str, pa.Table]]:
        """The rows of each kind of shard, with that kind's suffix."""
        ends: list[dict[str, int]] = [{}, *json.loads(store.read(self.part.files[ENDS]))]
        for suffix, end in ends[self.index + 1].items():
            if rows := end - ends[self.index].get(suffix, 0):
                files = (file for name, file in self.part.files.items() if name.endswith(suffix))
                shards = pa.concat_tables(from_bytes(store.read(file)) for file in files)
                yield suffix, shards.slice(end - rows, rows)


def remember_units(store: Store, units: Sequence[Unit]) -> None:
    store.write(UNITS, sealed({"units": [unit.to_json() for unit in units]}, indent=None))


def last_units(store: Store) -> list[Unit]:
    try:
        stored = (store.read_json(UNITS) or {"units": []})["units"]
    except DamagedError as error:
        raise UserError(f"{error} Delete it, and update while no input is being written.") from None
    return [Unit.from_json(parts) for parts in stored]


def known_units(store: Store) -> list[Unit]:
    """For `plan_units`, which can do without them if they are damaged."""
    try:
        return last_units(store)
    except UserError:
        return []


def write_ends(writer: manifest.PartWriter, unit: Unit, ends: Sequence[Mapping[str, int]]) -> None:
    if len(unit.parts) > 1 and any(part.file.is_local for part in unit.parts):
        writer.write(ENDS, json.dumps(ends).encode())


def stored_rows(
    store: Store, units: Sequence[Unit], keys_of: Callable[[Sequence[Unit]], list[str]]
) -> dict[str, StoredRows]:
    """By URL, the held files that were last cleaned among others, in the way that is wanted now."""
    held = {part.file.url: part.file for unit in units for part in unit.parts if part.file.held}
    if not held:
        return {}
    places = {}
    for old in last_units(store):
        for index, part in enumerate(old.parts):
            if file := held.get(part.file.url):
                parts = (replace(p, file=replace(p.file, reading=file.reading)) for p in old.parts)
                places[file.url] = keys_of([Unit(tuple(parts))])[0], index
    stored = manifest.finished_parts(store, "clean", (key for key, _ in places.values()))
    return {
        url: StoredRows(stored[key], index)
        for url, (key, index) in places.items()
        if key in stored and ENDS in stored[key].files
    }


def read_part(part: Part, settings: Settings) -> Iterator[Piece]:
    """Reads a held file as far as it went before, which is its old text if it has only grown."""
    file = part.file
    if not file.held:
        yield from read_unit(Unit((part,)), settings)
        return
    try:
        if os.path.getsize(file.path) >= file.size:
            yield from read_unit(Unit((part,)), settings)
            return
    except UserError:
        if os.path.getsize(file.path) == file.size:  # no sign that the writer is to blame
            raise
    yield Note(f"{file.url} is being rewritten, so its text is missing until the next update.")
