"""Reads event logs and edge lists into shards of rows. It stands where text is cleaned."""

import logging
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

import numpy as np
import pyarrow as pa

from pipelines.readers import Note, Rows, SetAside, Unit, read_unit
from pipelines.stages.clean import DROPPED, SHARD_BYTES
from pipelines.stages.stage import Job
from w2v_core.config import Settings
from w2v_core.records.counts import word_hash
from w2v_core.store.files import StoredFile, fingerprint
from w2v_core.store.manifest import PartWriter
from w2v_core.store.tables import to_bytes

log = logging.getLogger(__name__)
ROWS = "rows.arrow"
USED_LATER = {"session_gap": "", "directed": False, "walks": 0, "walk_length": 0}


def read_rows(job: Job, units: list[Unit]) -> list[StoredFile]:
    settings = job.settings.of_stages("read")
    # Sweeping the gap or the walks rereads nothing, though having a gap makes times stricter.
    key = settings | USED_LATER | {"session_gap": bool(job.settings.session_gap)}
    tasks = [(fingerprint(unit.identity(), key), unit) for unit in units]
    manifest = job.map("clean", partial(_read_unit, job.settings), tasks, {"settings": settings})
    for note in (note for part in manifest.parts for note in part.notes):
        log.info("%s", note)
    return manifest.files(ROWS)


def partition_of(ids: pa.ChunkedArray, partitions: int) -> np.ndarray:
    encoded = ids.combine_chunks().dictionary_encode()
    hashes = np.fromiter(map(word_hash, encoded.dictionary.to_pylist()), np.int64)
    return (hashes % partitions)[encoded.indices.to_numpy()]


def _read_unit(settings: Settings, writer: PartWriter, unit: Unit) -> None:
    for index, pieces in enumerate(_shards(unit, settings, writer.part.notes)):
        if tables := [piece.table for piece in pieces if isinstance(piece, Rows) and piece.table]:
            writer.write(f"{index}.{ROWS}", to_bytes(pa.concat_tables(tables)))
        if dropped := [asdict(piece) for piece in pieces if isinstance(piece, SetAside)]:
            writer.write(f"{index}.{DROPPED}", to_bytes(pa.Table.from_pylist(dropped)))
        kept = sum(map(len, tables))
        writer.count({"records read": kept + len(dropped), "rows kept": kept})
        for record in dropped:
            writer.count({record["reason"]: 1}, "dropped: ")


def _shards(unit: Unit, settings: Settings, notes: list[str]) -> Iterator[list[Rows | SetAside]]:
    pieces: list[Rows | SetAside] = []
    size = 0
    for piece in read_unit(unit, settings):
        if isinstance(piece, Note):
            notes.append(piece.message)
        elif isinstance(piece, Rows | SetAside):
            pieces.append(piece)
            size += piece.table.nbytes if isinstance(piece, Rows) else len(piece.text)
        if size >= SHARD_BYTES:
            yield pieces
            pieces, size = [], 0
    yield pieces
