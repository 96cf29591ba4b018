"""The records stage: a Parquet file for each epoch and id shard, if the disk has room for them."""

import os
import shutil
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from pipelines.stages.emit import draw_records
from pipelines.stages.stored.flow import Plan, Run, map_flow, map_plan
from pipelines.stages.stored.job import Job
from w2v_core.config import Settings
from w2v_core.records.corpus import PreparedCorpus, load_ids, load_vocabulary
from w2v_core.records.room import NoRoomError, discard, is_full, megabytes, record_files
from w2v_core.records.sampler import Draw, Sampler
from w2v_core.records.stored import record_keys, to_parquet
from w2v_core.store.files import Store, StoredFile
from w2v_core.store.manifest import PartWriter, finished_parts

DISK_MARGIN = 1.1
TRIAL_BATCHES = 4
WORD_BYTES = 50  # in the vocabularies that are stored with the tables and the model


class _Task(NamedTuple):
    """It names its files, so that no worker has to read the list of all shards."""

    epoch: int
    number: int
    shard: StoredFile
    vocabulary: StoredFile


def emit(job: Job, prepared: PreparedCorpus) -> None:
    """The job's settings have their defaults fitted to the corpus."""
    if job.store.is_local:
        keys = record_keys(prepared, job.settings)
        finished = finished_parts(job.store, "records", keys.values())
        if shards := [shard for (_, shard), key in keys.items() if key not in finished]:
            _require_disk(prepared, job.settings, shards, finished.keys())
    try:
        job.complete(RECORDS)
    except OSError as error:
        if not is_full(error):
            raise
        raise NoRoomError(f"Cannot write {error.filename}: {error.strerror}.") from error


def _plan(run: Run) -> Plan:
    """The keys hold no version: the trainer looks records up by them, and checks what it finds."""
    prepared = PreparedCorpus(run.store)
    keys = record_keys(prepared, run.settings)
    shards, vocabulary = list(prepared.shards), prepared.vocabulary_file
    return map_plan(list(keys.values()), (_Task(e, n, shards[n], vocabulary) for e, n in keys))


def _emit_draw(run: Run, writer: PartWriter, task: _Task) -> None:
    sampler, words = _sampler(run.store.url, task.vocabulary, run.settings)
    shard = load_ids(run.store, task.shard, words)
    parquet, counters = draw_records(sampler, shard, task.epoch, task.number)
    writer.write("parquet", parquet)
    writer.count(counters)


@lru_cache(maxsize=1)
def _sampler(folder: str, file: StoredFile, settings: Settings) -> tuple[Sampler, int]:
    vocabulary = load_vocabulary(Store(folder), file)
    return Sampler(vocabulary.counts, settings), len(vocabulary)


RECORDS = map_flow("records", _plan, _emit_draw)


def _require_disk(
    prepared: PreparedCorpus, settings: Settings, shards: list[int], finished: Collection[str]
) -> None:
    store = prepared.store
    place = store.path("records") if os.path.isdir(store.path("records")) else store.root
    is_shared = os.stat(place).st_dev == os.stat(store.root).st_dev  # or records/ is mounted
    later = _training_bytes(len(prepared.vocabulary), settings) if is_shared else 0
    free, tokens = shutil.disk_usage(place).free, prepared.corpus().shard_tokens
    widest_record = 4 * (2 * (settings.window or max(tokens)) + settings.negative + 2)
    if sum(tokens[shard] for shard in shards) * widest_record * DISK_MARGIN + later <= free:
        return
    needed = _record_bytes(prepared, settings, shards) * DISK_MARGIN
    stale = sum(record_files(store, but=finished).values())  # which the commit would remove anyway
    if needed + later > free + stale:
        raise NoRoomError(
            f"The records need about {megabytes(needed)} of disk and training {megabytes(later)} "
            f"more, but {store.url} has {megabytes(free + stale)} free."
        )
    if needed > free:
        discard(store, keep=finished)


def _record_bytes(prepared: PreparedCorpus, settings: Settings, shards: list[int]) -> float:
    """Measures a few real batches, since a record's size depends on the settings and corpus."""
    tokens = prepared.corpus().shard_tokens
    largest = max(shards, key=tokens.__getitem__)
    sampler = Sampler(prepared.vocabulary.counts, settings)
    draw = Draw(sampler, prepared.load_shard(largest), 0, largest)
    tried = min(TRIAL_BATCHES, draw.batch_count)
    trial = to_parquet(draw.records(range(b, b + 1)) for b in range(tried))
    return len(trial) * draw.batch_count / tried * sum(tokens[s] for s in shards) / tokens[largest]


def _training_bytes(words: int, settings: Settings) -> int:
    """At its peak: two checkpoints, and the trained tables. The model comes once those two go."""
    tables = 4 * words * settings.vector_size * (1 + bool(settings.negative) + settings.hs)
    checkpoint = tables * (3 if settings.optimizer == "adam" else 1)  # with its two moments
    return 2 * checkpoint + tables + words * WORD_BYTES
