"""Counts words with a distributed combine, and ranks them into the vocabulary.

Each bundle of shards sums its own counts, and sends each word's sum to the partition of its hash.
No one place holds all the distinct words: only those that can enter the vocabulary meet.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pyarrow as pa

from pipelines.stages.stage import Job, Routed, bundles, checksums, partitions_for, route
from w2v_core.config import Settings
from w2v_core.records.counts import word_hash
from w2v_core.records.vocabulary import COUNTS, Vocabulary, most_frequent, require_trainable
from w2v_core.store.files import Store, StoredFile, fingerprint
from w2v_core.store.manifest import Manifest, PartWriter
from w2v_core.store.tables import from_bytes, to_bytes
from w2v_core.text.shards import TokenShard


def count(job: Job, shards: list[StoredFile]) -> Manifest:
    partitions = partitions_for(len(shards))
    steps = (partial(_count_shards, job.store, partitions), _write_totals)
    key, about = fingerprint(checksums(shards)), {"tokens": [asdict(shard) for shard in shards]}
    return job.shuffle("count", bundles(shards), steps, key, partitions, about)


def rank(job: Job, totals: Manifest) -> StoredFile:
    """Commits the vocabulary. Apart from counting, so that a new --min-count does not recount."""
    settings, files = job.settings.of_stages("count"), totals.files("all.arrow")
    steps = (
        partial(_candidates, job.store, _narrowed(job.store, job.settings, totals)),
        partial(_write_vocabulary, job.settings),
    )
    key = fingerprint(checksums(files), settings)
    manifest = job.shuffle("vocab", files, steps, key, 1, {"settings": settings})
    require_trainable(
        manifest.counters["words kept"], totals.counters["distinct words"], job.settings
    )
    return manifest.files()[0]


def _narrowed(store: Store, settings: Settings, totals: Manifest) -> Settings:
    """Raises --min-count to the count at which --max-vocab cuts, so that no rarer word travels."""
    if not settings.max_vocab:
        return settings
    tables = (from_bytes(store.read(file)) for file in totals.files("histogram.arrow"))
    histogram = pa.concat_tables(tables).sort_by([("count", "descending")])
    reached = histogram.filter(histogram["words"].to_numpy().cumsum() >= settings.max_vocab)
    cut = reached["count"][0].as_py() if reached else 0
    return replace(settings, min_count=max(settings.min_count, cut))


def _count_shards(store: Store, partitions: int, files: Sequence[StoredFile]) -> Routed:
    shards = (TokenShard.from_bytes(store.read(file)) for file in files)
    tables = [pa.table([shard.words, shard.counts()], schema=COUNTS) for shard in shards]
    counts = _summed(pa.concat_tables(tables)) if len(tables) > 1 else tables[0]
    hashes = np.fromiter(map(word_hash, counts["token"].to_pylist()), np.uint32, len(counts))
    return route(counts, (hashes % partitions).astype(np.uint16))


def _summed(counts: pa.Table) -> pa.Table:
    sums = counts.group_by("token", use_threads=False).aggregate([("count", "sum")])
    return pa.table([sums["token"], sums["count_sum"]], schema=COUNTS)


def _write_totals(writer: PartWriter, counts: pa.Table | None) -> None:
    totals = _summed(counts or COUNTS.empty_table()).sort_by("token")
    writer.write("all.arrow", to_bytes(totals))
    histogram = np.unique(totals["count"].to_numpy(), return_counts=True)
    writer.write("histogram.arrow", to_bytes(pa.table(list(histogram), ["count", "words"])))
    writer.count({"tokens read": totals["count"].to_numpy().sum(), "distinct words": len(totals)})


def _candidates(store: Store, settings: Settings, totals: StoredFile) -> Routed:
    yield 0, most_frequent(from_bytes(store.read(totals)), settings)


def _write_vocabulary(settings: Settings, writer: PartWriter, candidates: pa.Table | None) -> None:
    vocabulary = Vocabulary(most_frequent(candidates or COUNTS.empty_table(), settings))
    writer.write("parquet", vocabulary.to_bytes())
    writer.count({"words kept": len(vocabulary)})
