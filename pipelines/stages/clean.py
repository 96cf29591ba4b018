"""Reads each work unit into shards of clean paragraphs, or of sequences taken as they are."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.readers import Note, Sequences, SetAside, Texts, Unit, read_unit
from pipelines.stages.stage import Job
from w2v_core.config import Settings
from w2v_core.records.shards import TokenShard
from w2v_core.store.files import fingerprint
from w2v_core.store.manifest import Manifest, PartWriter
from w2v_core.store.tables import to_bytes
from w2v_core.text.clean import Cleaner

# Suffixes of a part's files. A unit that cannot be split, such as a large gzip, has many of each.
TEXT, TOKENS, DROPPED = "text.arrow", "tokens.arrow", "dropped.arrow"
SHARD_BYTES = 6 << 20  # above a unit's usual size, so that most units make one shard
SHOWN_CHARACTERS = 500  # of a dropped record


def clean(job: Job, units: list[Unit]) -> Manifest:
    settings = job.settings.of_stages("read", "clean")
    tasks = [(fingerprint(unit.identity(), settings), unit) for unit in units]
    return job.map("clean", partial(_clean_unit, job.settings), tasks, {"settings": settings})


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
            case SetAside():
                shards.drop(piece)
            case Note():
                writer.part.notes.append(piece.message)
        if shards.pending_bytes >= SHARD_BYTES:
            shards.flush()
    shards.flush()


class _ShardWriter:
    def __init__(self, settings: Settings, writer: PartWriter) -> None:
        self._writer, self._clean = writer, Cleaner(settings)
        self._paragraphs: list[pa.Table] = []
        self._sequences: list[pa.ListArray] = []
        self._dropped: list[dict[str, str]] = []
        self.pending_bytes = 0

    def add_paragraphs(self, texts: Texts) -> None:
        numbers, kept = [], []
        for number, raw in zip(texts.numbers, texts.texts, strict=True):
            if paragraph := raw and self._clean(raw):
                numbers.append(number)
                kept.append(paragraph)
            elif raw.strip():
                self.drop(SetAside(f"{texts.source} {number}", "emptied by cleaning", raw))
        source = pa.DictionaryArray.from_arrays(np.zeros(len(kept), np.int32), [texts.source])
        columns = [source, pa.array(numbers, pa.int64()), pa.array(kept, pa.string())]
        self._paragraphs.append(pa.table(columns, ["source", "number", "text"]))
        self._writer.count({"records read": len(kept), "paragraphs kept": len(kept)})
        self.pending_bytes += columns[-1].nbytes

    def add_sequences(self, tokens: pa.ListArray) -> None:
        self._sequences.append(tokens.cast(pa.list_(pa.string())))
        self.pending_bytes += tokens.nbytes

    def drop(self, record: SetAside) -> None:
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
        if self._dropped:
            self._write(DROPPED, to_bytes(pa.Table.from_pylist(self._dropped)))
        self._writer.count(self._clean.changed, "changed by ")
        for pending in (self._paragraphs, self._sequences, self._dropped, self._clean.changed):
            pending.clear()
        self.pending_bytes = 0

    def _write(self, suffix: str, data: memoryview) -> None:
        self._writer.write(f"{len(self._writer.part.files)}.{suffix}", data)
