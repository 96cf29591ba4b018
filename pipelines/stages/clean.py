"""Reads each work unit into shards: of clean paragraphs, or of sequences or rows as they are."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.readers import Note, Rows, Sequences, SetAside, Texts, Unit, read_unit
from pipelines.readers.pieces import HIDDEN, file_of
from pipelines.stages.stage import Job
from w2v_core.config import Settings
from w2v_core.records.shards import TokenShard
from w2v_core.store.files import fingerprint
from w2v_core.store.losses import READ, worth_keeping
from w2v_core.store.manifest import Manifest, PartWriter
from w2v_core.store.tables import to_bytes
from w2v_core.text.clean import Cleaner

log = logging.getLogger(__name__)

# Suffixes of a part's files. A unit that cannot be split, such as a large gzip, has many of each.
TEXT, TOKENS, ROWS, DROPPED = "text.arrow", "tokens.arrow", "rows.arrow", "dropped.arrow"
SHARD_BYTES = 6 << 20  # above a unit's usual size, so that most units make one shard
SHOWN_CHARACTERS = 500  # of a dropped record
NOTES_SHOWN = 10
NEVER_INPUT = {HIDDEN}  # leaving these out loses nothing


def clean(job: Job, units: list[Unit], depends_on: dict[str, Any]) -> Manifest:
    """`depends_on` holds the settings whose change has the units read again."""
    tasks = [(fingerprint(unit.identity(), depends_on), unit) for unit in units]
    about = {"settings": {name: getattr(job.settings, name) for name in depends_on}}
    manifest = job.map("clean", partial(_clean_unit, job.settings), tasks, about)
    notes = list(dict.fromkeys(note for part in manifest.parts for note in part.notes))
    for note in notes[:NOTES_SHOWN]:
        log.info("%s", note)
    if len(notes) > NOTES_SHOWN:
        log.info("%d more such notes are in manifests/clean.json", len(notes) - NOTES_SHOWN)
    return manifest


def _clean_unit(settings: Settings, writer: PartWriter, unit: Unit) -> None:
    shards = _ShardWriter(settings, writer)
    for piece in read_unit(unit, settings):
        match piece:
            case Texts() if settings.pretokenized:
                shards.add_sequences(pc.utf8_split_whitespace(pa.array(piece.texts, pa.string())))
            case Texts():
                shards.add_paragraphs(piece)
            case Sequences():
                shards.add_sequences(piece.tokens)
            case Rows():
                shards.add_rows(piece.table)
            case SetAside():
                shards.drop(piece)
            case Note():
                writer.part.notes.append(piece.message)
        if shards.pending_bytes >= SHARD_BYTES:
            shards.flush()
    shards.flush()
    writer.part.tallies = worth_keeping(shards.tallies)


class _ShardWriter:
    def __init__(self, settings: Settings, writer: PartWriter) -> None:
        self._writer, self._clean = writer, Cleaner(settings)
        self._paragraphs: list[pa.Table] = []
        self._sequences: list[pa.ListArray] = []
        self._rows: list[pa.Table] = []
        self._dropped: list[dict[str, str]] = []
        self.pending_bytes = 0
        self.tallies: dict[str, Counter[str]] = defaultdict(Counter)

    def add_paragraphs(self, texts: Texts) -> None:
        numbers, kept = [], []
        for number, raw in zip(texts.numbers, texts.texts, strict=True):
            if paragraph := raw and self._clean(raw):
                numbers.append(number)
                kept.append(paragraph)
            elif raw.strip():
                self._list(SetAside(f"{texts.source} {number}", "emptied by cleaning", raw))
        self.tally(texts.source, {READ: sum(map(len, texts.texts)), **self._clean.removed})
        self._clean.removed.clear()
        source = pa.DictionaryArray.from_arrays(np.zeros(len(kept), np.int32), [texts.source])
        columns = [source, pa.array(numbers, pa.int64()), pa.array(kept, pa.string())]
        self._paragraphs.append(pa.table(columns, ["source", "number", "text"]))
        self._writer.count({"records read": len(kept), "paragraphs kept": len(kept)})
        self.pending_bytes += columns[-1].nbytes

    def add_sequences(self, tokens: pa.ListArray) -> None:
        self._sequences.append(tokens.cast(pa.list_(pa.string())))
        self.pending_bytes += tokens.nbytes

    def add_rows(self, rows: pa.Table) -> None:
        if rows:
            self._rows.append(rows)
        self._writer.count({"records read": len(rows), "rows kept": len(rows)})
        self.pending_bytes += rows.nbytes

    def tally(self, place: str, characters: Mapping[str, int]) -> None:
        self.tallies[file_of(place)].update(characters)

    def drop(self, record: SetAside) -> None:
        self._list(record)
        if record.reason not in NEVER_INPUT:
            self.tally(record.place, dict.fromkeys((READ, record.reason), len(record.text) or 1))

    def _list(self, record: SetAside) -> None:
        text = record.text[:SHOWN_CHARACTERS].encode(errors="replace").decode()
        self._dropped.append({"place": record.place, "reason": record.reason, "text": text})
        self._writer.count({"records read": 1, f"dropped: {record.reason}": 1})
        self.pending_bytes += len(text)

    def flush(self) -> None:
        if any(self._paragraphs):
            self._write(TEXT, to_bytes(pa.concat_tables(self._paragraphs)))
        if self._sequences:
            shard = TokenShard.from_lists(pa.concat_arrays(self._sequences))
            self._write(TOKENS, shard.to_bytes())
            kept = len(shard.sentences)
            self._writer.count({"records read": kept, "sequences kept": kept})
        if self._rows:
            self._write(ROWS, to_bytes(pa.concat_tables(self._rows)))
        if self._dropped:
            self._write(DROPPED, to_bytes(pa.Table.from_pylist(self._dropped)))
        self._writer.count(self._clean.changed, "changed by ")
        self._clean.changed.clear()
        for pending in (self._paragraphs, self._sequences, self._rows, self._dropped):
            pending.clear()
        self.pending_bytes = 0

    def _write(self, suffix: str, data: memoryview) -> None:
        self._writer.write(f"{len(self._writer.part.files)}.{suffix}", data)
