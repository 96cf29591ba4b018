"""Records as Parquet: a file for each shard and epoch, and a row group for each batch."""

import logging
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from w2v_core.config import Settings
from w2v_core.errors import DamagedError, UserError
from w2v_core.records.batch import Records
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.room import insists_on_stored
from w2v_core.records.sampling import sampling_settings
from w2v_core.store.files import Bytes, StoredFile, fingerprint
from w2v_core.store.manifest import finished_parts
from w2v_core.text.shards import Sentences, check_ids

log = logging.getLogger(__name__)

_IDS = pa.list_(pa.field("element", pa.int32(), nullable=False))
SCHEMA = pa.schema(
    [
        pa.field("context", _IDS, nullable=False),
        pa.field("target", pa.int32(), nullable=False),
        pa.field("negatives", _IDS, nullable=False),
    ]
)


def record_keys(prepared: PreparedCorpus, settings: Settings) -> dict[tuple[int, int], str]:
    """The key of each (epoch, shard). More epochs reuse the files of the earlier ones."""
    key = record_key(prepared.fingerprint, settings)
    draws = product(range(settings.epochs), range(len(prepared.shards)))
    return {draw: key(*draw) for draw in draws}


def record_key(corpus: str, settings: Settings) -> Callable[[int, int], str]:
    """Gives the key of an epoch and a shard, in the corpus that has this fingerprint."""
    draw = fingerprint(corpus, sampling_settings(settings))
    return lambda epoch, shard: f"epoch{epoch:03}-shard{shard:05}-{draw}"


def to_parquet(batches: Iterable[Records]) -> memoryview:
    sink = pa.BufferOutputStream()
    # Splitting ids into byte streams lets LZ4 drop their empty high bytes. Dictionaries and
    # statistics would cost time and save nothing.
    with pq.ParquetWriter(
        sink,
        SCHEMA,
        compression="lz4",
        column_encoding="BYTE_STREAM_SPLIT",
        use_dictionary=False,
        write_statistics=False,
        write_batch_size=2**16,
    ) as writer:
        for context, offsets, targets, negatives in batches:
            rows = np.arange(len(targets) + 1, dtype=np.int32) * np.int32(negatives.shape[1])
            columns = [
                pa.ListArray.from_arrays(offsets, context, _IDS),
                targets,
                pa.ListArray.from_arrays(rows, negatives.ravel(), _IDS),
            ]
            writer.write_table(pa.table(columns, schema=SCHEMA))
    return memoryview(sink.getvalue())


class StoredDraw:
    """Reads back what `to_parquet` wrote. Any number of threads may read at once."""

    def __init__(self, data: Bytes, name: str, vocabulary_size: int, negatives: int) -> None:
        self._buffer, self._name = pa.py_buffer(data), name
        self._vocabulary_size, self._negatives = vocabulary_size, negatives
        self._metadata = pq.read_metadata(pa.BufferReader(self._buffer))
        self._thread = threading.local()
        self.batch_count: int = self._metadata.num_row_groups

    def records(self, batches: range) -> Records:
        if not hasattr(self._thread, "file"):
            reader = pa.BufferReader(self._buffer)
            self._thread.file = pq.ParquetFile(reader, metadata=self._metadata, pre_buffer=False)
        table = self._thread.file.read_row_groups(batches, use_threads=False)
        contexts, targets, negatives = (
            column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            for column in table.columns
        )
        context = Sentences(contexts.values.to_numpy(), contexts.offsets.to_numpy())
        context.check(self._vocabulary_size, self._name)
        targets, negatives = targets.to_numpy(), negatives.values.to_numpy()
        for ids in (targets, negatives):
            check_ids(ids, self._vocabulary_size, self._name)
        if len(negatives) != len(targets) * self._negatives:
            raise DamagedError(f"{self._name} does not have {self._negatives} negatives a record.")
        negatives = negatives.reshape(len(targets), self._negatives)
        return Records(context.ids, context.offsets, targets, negatives)


@dataclass(frozen=True)
class StoredRecords:
    """The committed record files of a run folder, by (epoch, shard)."""

    prepared: PreparedCorpus
    files: dict[tuple[int, int], StoredFile]
    negatives: int

    @classmethod
    def find(cls, prepared: PreparedCorpus, settings: Settings) -> Self | None:
        """None unless every epoch has been emitted with these settings."""
        keys = record_keys(prepared, settings)
        parts = finished_parts(prepared.store, "records", keys.values())
        if len(parts) < len(keys):
            return None
        files = {draw: parts[key].files["parquet"] for draw, key in keys.items()}
        return cls(prepared, files, settings.negative)

    @classmethod
    def for_training(cls, prepared: PreparedCorpus, settings: Settings) -> Self | None:
        """None where records are to be drawn live."""
        if settings.records == "live":
            return None
        if stored := cls.find(prepared, settings):
            return stored
        problem = f"{prepared.store.url} has no stored records for these settings."
        if insists_on_stored(settings):
            raise UserError(f"{problem} Run `w2v emit` with them first, or use --records live.")
        log.info("%s Drawing the same records live.", problem)
        return None

    def open(self, epoch: int, shard: int) -> StoredDraw | None:
        """None if the file has been removed since, to make room."""
        store, file = self.prepared.store, self.files[epoch, shard]
        try:
            data = store.read(file)
        except DamagedError:
            if store.fs.exists(store.path(file.name)):
                raise
            return None
        words = len(self.prepared.vocabulary)
        return StoredDraw(data, f"{store.url}/{file.name}", words, self.negatives)
