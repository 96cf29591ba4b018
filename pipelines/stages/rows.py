"""What event logs and edge lists share: their shards of rows, and routing by an id column."""

import numpy as np
import pyarrow as pa

from pipelines.readers import Unit
from pipelines.stages.clean import ROWS, clean
from pipelines.stages.stage import Job
from w2v_core.records.counts import word_hash
from w2v_core.store.files import StoredFile


def read_rows(job: Job, units: list[Unit]) -> list[StoredFile]:
    # Sweeping the gap or the walks rereads nothing, though having a gap makes times stricter.
    gap = {"session_gap": bool(job.settings.session_gap)}
    used_later = {"directed": False, "walks": 0, "walk_length": 0}
    return clean(job, units, job.settings.of_stages("read") | gap | used_later).files(ROWS)


def partition_of(ids: pa.ChunkedArray, partitions: int) -> np.ndarray:
    encoded = ids.combine_chunks().dictionary_encode()
    hashes = np.fromiter(map(word_hash, encoded.dictionary.to_pylist()), np.int64)
    return (hashes % partitions)[encoded.indices.to_numpy()]
