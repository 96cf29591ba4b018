"""Records as Parquet: a file for each shard and epoch, and a row group for each batch."""

import logging
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from w2v_core.config import Settings
from w2v_core.errors import DamagedError, UserError
from w2v_core.records.batch import Records
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.index import Index, key_in_draw, load_index
from w2v_core.records.room import STAGE, insists_on_stored
from w2v_core.records.sampling import sampling_settings
from w2v_core.store.files import Bytes, Store, StoredFile, fingerprint
from w2v_core.text.shards import Sentences, check_ids

log = logging.getLogger(__name__)

CHECKED_FILES = 32  # at most, before training starts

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
    return partial(key_in_draw, draw=_draw_fingerprint(corpus, settings))


def _draw_fingerprint(corpus: str, settings: Settings) -> str:
    return fingerprint(corpus, sampling_settings(settings))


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
    """The committed record files of a run folder."""

    prepared: PreparedCorpus
    file_of: Callable[[int, int], StoredFile | None]  # takes an epoch and a shard
    negatives: int

    @classmethod
    def find(cls, prepared: PreparedCorpus, settings: Settings) -> Self | None:
        """None unless every epoch has been emitted with these settings."""
        try:
            index = load_index(prepared.store, STAGE)
        except DamagedError:
            return None
        shards = len(prepared.shards)
        needed = settings.epochs * shards
        if not index or len(index.table) < needed:
            return None
        if index.about["draw"] != _draw_fingerprint(prepared.fingerprint, settings):
            return None
        file_of = partial(_file_of, index, shards)
        # Listing a million files would take minutes. A sample shows whether the folder has been
        # deleted to free space, and `open` copes with any other file that is gone.
        rows = np.linspace(0, needed - 1, CHECKED_FILES).astype(int).tolist()
        if not _are_whole(prepared.store, (file_of(*divmod(row, shards)) for row in rows)):
            return None
        return cls(prepared, file_of, settings.negative)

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
        """None if that epoch was not emitted, or its file has since been removed or cut short."""
        store, file = self.prepared.own_store(), self.file_of(epoch, shard)
        if file is None:
            return None
        try:
            data = store.read(file)
        except DamagedError:
            if _are_whole(store, [file]):
                raise
            return None
        words = len(self.prepared.vocabulary)
        return StoredDraw(data, f"{store.url}/{file.name}", words, self.negatives)


def _file_of(index: Index, shards: int, epoch: int, shard: int) -> StoredFile | None:
    row, key = epoch * shards + shard, key_in_draw(epoch, shard, index.about["draw"])
    return index.file(row, f"{STAGE}/{key}.parquet") if row < len(index.table) else None


def _are_whole(store: Store, files: Iterable[StoredFile | None]) -> bool:
    """Whether all are there, with the right sizes."""
    sizes = {store.path(file.name): file.size for file in files if file}
    try:
        return bool(store.fs.sizes(list(sizes)) == list(sizes.values()))
    except FileNotFoundError:
        return False
