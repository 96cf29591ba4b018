"""The clean stage: a part for each work unit, with a shard for every few megabytes of it.

A unit that cannot be split, such as a large gzip or CSV, would leave all cores but one idle. So its
worker only decodes it, and hands the text on, a shard's worth to each partition. Two more steps
clean those, and join what they wrote into the unit's part. The files are the same either way.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import pyarrow as pa

from pipelines.readers import Unit
from pipelines.readers.pieces import Piece
from pipelines.stages.clean import ShardBuilder
from pipelines.stages.raw_shards import SHARD_BYTES, ShardCutter, pack, unpack
from pipelines.stages.stored.flow import Flow, Outputs, Plan, Run, Step
from pipelines.stages.stored.held import StoredRows, read_part, stored_rows, write_ends
from w2v_core.store.files import fingerprint
from w2v_core.store.losses import worth_keeping
from w2v_core.store.manifest import Part, PartWriter
from w2v_core.store.tables import to_bytes


class _Task(NamedTuple):
    key: str
    unit: Unit
    held: dict[str, StoredRows]  # by URL
    is_spread: bool


def clean_flow(units: Sequence[Unit]) -> Flow:
    steps = [Step("Read and clean", _read)]
    if any(map(_can_spread, units)):
        steps += [Step("Clean large files", _clean_shard), Step("Join their shards", _join)]
    return Flow("clean", partial(_plan, units, len(steps)), steps)


def _can_spread(unit: Unit) -> bool:
    return len(unit.parts) == 1 and unit.cost > 2 * SHARD_BYTES


def _plan(units: Sequence[Unit], steps: int, run: Run) -> Plan:
    keys = _keys(run, units)

    def tasks(missing: Set[str]) -> list[list[_Task]]:
        wanted = {key: unit for key, unit in zip(keys, units, strict=True) if key in missing}
        held = stored_rows(run.store, list(wanted.values()), partial(_keys, run))
        fair_share = sum(unit.cost for unit in wanted.values()) / run.slots
        has_text = not (run.settings.item_field or run.settings.source_field)

        def task(key: str, unit: Unit) -> _Task:
            own = {p.file.url: held[p.file.url] for p in unit.parts if p.file.url in held}
            is_spread = has_text and _can_spread(unit) and unit.cost > fair_share and not own
            return _Task(key, unit, own, is_spread)

        return [[task(key, unit) for key, unit in wanted.items()], *[[]] * (steps - 1)]

    return Plan(keys, tasks)


def _keys(run: Run, units: Sequence[Unit]) -> list[str]:
    has_gap, keys = bool(run.settings.session_gap), []  # which makes the reading of times stricter
    for reading, alike in groupby(units, attrgetter("reading")):
        keys += run.keys("clean", ((unit.identity(), has_gap) for unit in alike), **reading)
    return keys


def _read(run: Run, task: _Task) -> Outputs:
    yield from _spread(run, task) if task.is_spread else [_clean_unit(run, task)]


def _clean_unit(run: Run, task: _Task) -> Part:
    settings = replace(run.settings, **task.unit.reading)
    writer, builder = PartWriter(run.store, "clean", task.key), ShardBuilder(settings)
    cutter, ends = ShardCutter(), []
    for part in task.unit.parts:
        if held := task.held.get(part.file.url):
            for kind, table in held.tables(run.store):
                builder.add_cleaned(kind, table)
        else:
            for piece in read_part(part, settings):
                builder.add(piece)
                if (ended := cutter.add(piece)) is not None:
                    _write_shard(writer, builder, ended)
        ends.append(builder.lengths.copy())
    _write_shard(writer, builder, cutter.number)
    write_ends(writer, task.unit, ends)
    return _finish(writer, [_described(writer, builder)])


def _spread(run: Run, task: _Task) -> Outputs:
    settings = replace(run.settings, **task.unit.reading)
    about = {"key": task.key, "reading": json.dumps(task.unit.reading)}
    cutter, pieces = ShardCutter(), list[Piece]()

    def message(number: int) -> tuple[int, pa.Table]:
        table = pack(pieces).replace_schema_metadata(about | {"shard": str(number)})
        pieces.clear()
        return _partition(task.key, number), table

    for piece in read_part(task.unit.parts[0], settings):
        pieces.append(piece)
        if (ended := cutter.add(piece)) is not None:
            yield message(ended)
    yield message(cutter.number)


def _clean_shard(run: Run, _task: None, raw: pa.Table) -> Outputs:
    about = {name.decode(): value.decode() for name, value in raw.schema.metadata.items()}
    writer = PartWriter(run.store, "clean", about["key"])
    builder = ShardBuilder(replace(run.settings, **json.loads(about["reading"])))
    for piece in unpack(raw):
        builder.add(piece)
    _write_shard(writer, builder, int(about["shard"]))
    written = json.dumps(_described(writer, builder).to_json())
    yield _partition(about["key"]), pa.table({"shard": [int(about["shard"])], "part": [written]})


def _join(run: Run, _task: None, written: pa.Table) -> Outputs:
    shards = [Part.from_json(json.loads(p)) for p in written.sort_by("shard")["part"].to_pylist()]
    yield _finish(PartWriter(run.store, "clean", shards[0].key), shards)


def _partition(*identity: object) -> int:
    """A partition of its own for each `identity`, since no plan knows how many there will be."""
    return int(fingerprint(identity)[:15], 16)


def _write_shard(writer: PartWriter, builder: ShardBuilder, number: int) -> None:
    for kind, table in builder.take().items():
        writer.write(f"{number}.{kind}", to_bytes(table))


def _described(writer: PartWriter, builder: ShardBuilder) -> Part:
    return replace(
        writer.part, counters=builder.counters, notes=builder.notes, tallies=builder.tallies
    )


def _finish(writer: PartWriter, shards: Iterable[Part]) -> Part:
    """Writes the receipt of the part that `shards` make up."""
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for shard in shards:
        writer.part.files |= shard.files
        writer.count(shard.counters)
        writer.part.notes += shard.notes
        for file, tally in shard.tallies.items():
            tallies[file].update(tally)
    writer.part.tallies = worth_keeping(tallies)
    return writer.finish()
