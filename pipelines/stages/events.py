"""Turns an event log into sessions: each user's items in time order, cut at long pauses."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.readers import Unit
from pipelines.readers.durations import nanoseconds
from pipelines.stages.clean import TOKENS
from pipelines.stages.rows import partition_of, read_rows
from pipelines.stages.stage import Job, Routed, bundles, checksums, partitions_for, route
from w2v_core.store.files import Store, StoredFile, fingerprint
from w2v_core.store.manifest import PartWriter
from w2v_core.store.tables import from_bytes
from w2v_core.text.shards import TokenShard


def sessions(job: Job, units: list[Unit]) -> list[StoredFile]:
    """Returns token shards. A user's events meet in one partition, and nowhere else."""
    gap = nanoseconds(job.settings.session_gap) if job.settings.session_gap else None
    shards = read_rows(job, units)
    partitions = partitions_for(len(shards))
    steps = (partial(_by_user, job.store, partitions), partial(_write_sessions, gap))
    inputs, key = bundles(list(enumerate(shards))), fingerprint(checksums(shards), gap)
    about = {"settings": job.settings.of_stages("read")}
    return job.shuffle("segment", inputs, steps, key, partitions, about).files(TOKENS)


def _by_user(store: Store, partitions: int, shards: Sequence[tuple[int, StoredFile]]) -> Routed:
    for index, file in shards:
        events = from_bytes(store.read(file))
        # A shuffle keeps no order, so each event carries its place in the corpus.
        events = events.append_column("place", pa.array((index << 32) + np.arange(len(events))))
        yield from route(events, partition_of(events["user"], partitions))


def _write_sessions(gap: int | None, writer: PartWriter, events: pa.Table | None) -> None:
    if events is None:
        return
    events = events.sort_by([(name, "ascending") for name in ("user", "time", "place")])
    users = events["user"]
    is_new_user = pc.not_equal(users[1:], users[:-1]).to_numpy()
    # Unsigned, since the pause between two int64 times may not fit in one.
    pauses = np.diff(events["time"].to_numpy().view(np.uint64))
    starts = np.flatnonzero(is_new_user if gap is None else is_new_user | (pauses > gap)) + 1
    offsets = np.concatenate([[0], starts, [len(events)]]).astype(np.int32)
    items = pa.ListArray.from_arrays(offsets, events["item"].combine_chunks())
    writer.write(TOKENS, TokenShard.from_lists(items).to_bytes())
    users_seen = is_new_user.sum() + 1
    writer.count({"events read": len(events), "users": users_seen, "sessions kept": len(items)})
