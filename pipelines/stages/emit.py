"""Draws every epoch's records from the id shards, and stores them as Parquet."""

import os
import shutil
from collections.abc import Collection, Iterator
from functools import lru_cache, partial

from pipelines.stages.stage import Job
from w2v_core.config import Settings
from w2v_core.records.batch import Records
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.room import NoRoomError, discard, is_full, megabytes, record_files
from w2v_core.records.sampler import Draw, Sampler
from w2v_core.records.sampling import sampling_settings
from w2v_core.records.stored import record_keys, to_parquet
from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest, PartWriter, finished_parts

DISK_MARGIN = 1.1
TRIAL_BATCHES = 4
WORD_BYTES = 50  # in the vocabularies that are stored with the tables and the model


def emit(job: Job, prepared: PreparedCorpus) -> Manifest:
    tasks = [(key, draw) for draw, key in record_keys(prepared, job.settings).items()]
    if job.store.is_local:
        finished = finished_parts(job.store, "records", (key for key, _ in tasks))
        if shards := [shard for key, (_, shard) in tasks if key not in finished]:
            _require_disk(prepared, job.settings, shards, finished.keys())
    about = {"settings": sampling_settings(job.settings) | {"epochs": job.settings.epochs}}
    build = partial(_emit_draw, job.settings, prepared.fingerprint)
    try:
        return job.map("records", build, tasks, about)
    except OSError as error:
        if not is_full(error):
            raise
        raise NoRoomError(f"Cannot write {error.filename}: {error.strerror}.") from error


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


def _emit_draw(settings: Settings, corpus: str, writer: PartWriter, task: tuple[int, int]) -> None:
    epoch, index = task
    prepared, sampler = _open(writer.store.url, corpus, settings)
    shard = prepared.load_shard(index)
    draw = Draw(sampler, shard, epoch, index)
    writer.count({"tokens read": len(shard.ids)})

    def batches() -> Iterator[Records]:
        for batch in range(draw.batch_count):
            records = draw.records(range(batch, batch + 1))
            writer.count({"records kept": len(records.targets)})
            yield records

    writer.write("parquet", to_parquet(batches()))
    alone = draw.kept_tokens - writer.part.counters["records kept"]
    writer.count(
        {"subsampled": len(shard.ids) - draw.kept_tokens, "no context": alone}, "dropped: "
    )


@lru_cache(maxsize=1)
def _open(folder: str, _fingerprint: str, settings: Settings) -> tuple[PreparedCorpus, Sampler]:
    prepared = PreparedCorpus(Store(folder))
    return prepared, Sampler(prepared.vocabulary.counts, settings)
