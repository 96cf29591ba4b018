"""Reads each work unit into shards: of clean paragraphs, or of sequences or rows as they are."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.readers import Note, Rows, Sequences, SetAside, Texts, Unit
from pipelines.readers.pieces import HIDDEN, OWN_OUTPUT, Piece, file_of
from pipelines.stages.held import Share, read_part, stored_shares, write_ends
from pipelines.stages.stage import Job
from w2v_core.config import Settings
from w2v_core.store.files import fingerprint
from w2v_core.store.losses import READ, worth_keeping
from w2v_core.store.manifest import Manifest, PartWriter
from w2v_core.store.tables import to_bytes
from w2v_core.text.clean import Cleaner
from w2v_core.text.shards import TokenShard

log = logging.getLogger(__name__)

# Suffixes of a part's files. A unit that cannot be split, such as a large gzip, has many of each.
TEXT, TOKENS, ROWS, DROPPED = "text.arrow", "tokens.arrow", "rows.arrow", "dropped.arrow"
SHARD_BYTES = 6 << 20  # above a unit's usual size, so that most units make one shard
SHOWN_CHARACTERS = 500  # of a dropped record
NOTES_SHOWN = 10
NEVER_INPUT = {HIDDEN, OWN_OUTPUT}  # leaving these out loses nothing


def clean(job: Job, units: list[Unit], depends_on: dict[str, Any]) -> Manifest:
    """`depends_on` holds the settings whose change has the units read again."""

    def key_of(unit: Unit) -> str:
        return fingerprint(unit.identity(), depends_on | unit.reading)

    tasks, held = [(key_of(unit), unit) for unit in units], stored_shares(job.store, units, key_of)
    about = {"settings": {name: getattr(job.settings, name) for name in depends_on}}
    manifest = job.map("clean", partial(_clean_unit, job.settings, held), tasks, about)
    notes = list(dict.fromkeys(note for part in manifest.parts for note in part.notes))
    for note in notes[:NOTES_SHOWN]:
        log.info("%s", note)
    if len(notes) > NOTES_SHOWN:
        log.info("%d more such notes are in manifests/clean.json", len(notes) - NOTES_SHOWN)
    return manifest


def _clean_unit(settings: Settings, held: dict[str, Share], writer: PartWriter, unit: Unit) -> None:
    settings = replace(settings, **unit.reading)
    shards, ends = _ShardWriter(settings, writer), []
    for part in unit.parts:
        if share := held.get(part.file.url):
            for suffix, table in share.tables(writer.store):
                shards.add_stored(suffix, table)
        else:
            for piece in read_part(part, settings):
                shards.add(piece)
        ends.append(shards.lengths.copy())
    shards.flush()
    writer.part.tallies = worth_keeping(shards.tallies)
    write_ends(writer, unit, ends)


class _ShardWriter:
    def __init__(self, settings: Settings, writer: PartWriter) -> None:
        self._writer, self._clean = writer, Cleaner(settings)
        self._paragraphs: list[pa.Table] = []
        self._sequences: list[pa.ListArray] = []
        self._rows: list[pa.Table] = []
        self._dropped: list[dict[str, str]] = []
        self._pretokenized = settings.pretokenized
        self.pending_bytes = 0
        self.tallies: dict[str, Counter[str]] = defaultdict(Counter)
        self.lengths = Counter[str]()  # rows so far, by suffix

    def add(self, piece: Piece) -> None:
        match piece:
            case Texts() if self._pretokenized:
                self.add_sequences(pc.utf8_split_whitespace(pa.array(piece.texts, pa.string())))
                self._tally(piece.source, {READ: sum(map(len, piece.texts))})
            case Texts():
                self.add_paragraphs(piece)
            case Sequences():
                self.add_sequences(piece.tokens)
                self._tally(piece.source, {READ: piece.tokens.nbytes})
            case Rows():
                self.add_rows(piece.table)
                self._tally(piece.source, {READ: piece.table.nbytes})
            case SetAside():
                self.drop(piece)
                if piece.reason not in NEVER_INPUT:
                    size = len(piece.text) or 1
                    self._tally(piece.place, {READ: size, piece.reason: size})
            case Note():
                self._writer.part.notes.append(piece.message)
        if self.pending_bytes >= SHARD_BYTES:
            self.flush()

    def add_stored(self, suffix: str, table: pa.Table) -> None:
        """Takes rows of an earlier shard, which are clean already."""
        if suffix == TEXT:
            sources = table["source"].cast(pa.string()).dictionary_encode()  # only those in use
            self._add_clean(table.set_column(0, "source", sources))
        elif suffix == TOKENS:
            self.add_sequences(table["tokens"].combine_chunks())
        elif suffix == ROWS:
            self.add_rows(table)
        else:
            for record in table.to_pylist():
                self.drop(SetAside(**record))

    def add_paragraphs(self, texts: Texts) -> None:
        numbers, kept = [], []
        for number, raw in zip(texts.numbers, texts.texts, strict=True):
            if paragraph := raw and self._clean(raw):
                numbers.append(number)
                kept.append(paragraph)
            elif raw.strip():
                self.drop(SetAside(f"{texts.source} {number}", "emptied by cleaning", raw))
        self._tally(texts.source, {READ: sum(map(len, texts.texts)), **self._clean.removed})
        self._clean.removed.clear()
        source = pa.DictionaryArray.from_arrays(np.zeros(len(kept), np.int32), [texts.source])
        columns = [source, pa.array(numbers, pa.int64()), pa.array(kept, pa.string())]
        self._add_clean(pa.table(columns, ["source", "number", "text"]))

    def _add_clean(self, paragraphs: pa.Table) -> None:
        self._paragraphs.append(paragraphs)
        self._writer.count({"records read": len(paragraphs), "paragraphs kept": len(paragraphs)})
        self.pending_bytes += paragraphs["text"].nbytes
        self.lengths[TEXT] += len(paragraphs)

    def add_sequences(self, tokens: pa.ListArray) -> None:
        self._sequences.append(tokens.cast(pa.list_(pa.string())))
        self.pending_bytes += tokens.nbytes
        # A shard leaves out the sequences that have no token.
        is_token = pc.not_equal(self._sequences[-1].flatten(), "")
        self.lengths[TOKENS] += len(pc.list_parent_indices(tokens).filter(is_token).unique())

    def add_rows(self, rows: pa.Table) -> None:
        if rows:
            self._rows.append(rows)
        self._writer.count({"records read": len(rows), "rows kept": len(rows)})
        self.pending_bytes += rows.nbytes
        self.lengths[ROWS] += len(rows)

    def _tally(self, place: str, characters: Mapping[str, int]) -> None:
        self.tallies[file_of(place)].update(characters)

    def drop(self, record: SetAside) -> None:
        text = record.text[:SHOWN_CHARACTERS].encode(errors="replace").decode()
        self._dropped.append({"place": record.place, "reason": record.reason, "text": text})
        self._writer.count({"records read": 1, f"dropped: {record.reason}": 1})
        self.pending_bytes += len(text)
        self.lengths[DROPPED] += 1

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
