"""Draws every epoch's records from the id shards, and stores them as Parquet."""

import shutil
from collections.abc import Iterator
from functools import lru_cache, partial

from pipelines.stages.stage import Job
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.records.batch import Records
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.sampler import Draw, Sampler
from w2v_core.records.sampling import sampling_settings
from w2v_core.records.stored import record_keys, to_parquet
from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest, PartWriter, finished_parts

DISK_MARGIN = 1.1
TRIAL_BATCHES = 4


def emit(job: Job, prepared: PreparedCorpus) -> Manifest:
    tasks = [(key, draw) for draw, key in record_keys(prepared, job.settings).items()]
    if job.store.is_local:
        finished = finished_parts(job.store, "records", (key for key, _ in tasks))
        _require_disk(prepared, job.settings, [s for key, (_, s) in tasks if key not in finished])
    about = {"settings": sampling_settings(job.settings) | {"epochs": job.settings.epochs}}
    return job.map("records", partial(_emit_draw, job.settings, prepared.fingerprint), tasks, about)


def _require_disk(prepared: PreparedCorpus, settings: Settings, shards: list[int]) -> None:
    """Measures a few real batches, since a record's size depends on the settings and corpus."""
    tokens = prepared.corpus().shard_tokens
    total, free = sum(tokens[s] for s in shards), shutil.disk_usage(prepared.store.root).free
    widest_record = 4 * (2 * (settings.window or max(tokens)) + settings.negative + 2)
    if total * widest_record * DISK_MARGIN <= free:
        return
    largest = max(shards, key=tokens.__getitem__)
    sampler = Sampler(prepared.vocabulary.counts, settings)
    draw = Draw(sampler, prepared.load_shard(largest), 0, largest)
    tried = min(TRIAL_BATCHES, draw.batch_count)
    trial = to_parquet(draw.records(range(b, b + 1)) for b in range(tried))
    needed = len(trial) * draw.batch_count / tried * total / tokens[largest] * DISK_MARGIN
    if needed > free:
        raise UserError(
            f"The records need about {needed / 1e6:,.0f} MB of disk, and {prepared.store.url} has "
            f"{free / 1e6:,.0f} MB free. Use --records live, which trains on the same records "
            "without storing them, or free some space."
        )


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
