"""Turns an event log into sessions: each user's items in time order, cut at long pauses."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.stages.routing import Routed, partition_of, route
from w2v_core.text.shards import TokenShard


def by_user(number: int, events: pa.Table, partitions: int) -> Routed:
    """Routes shard `number`. A user's events meet in one partition, and nowhere else."""
    # A shuffle keeps no order, so each event carries its place in the corpus.
    events = events.append_column("place", pa.array((number << 32) + np.arange(len(events))))
    return route(events, partition_of(events["user"], partitions))


def sessions(events: pa.Table, gap: int | None) -> tuple[TokenShard, dict[str, int]]:
    """`gap` is the longest pause within a session, in nanoseconds."""
    events = events.sort_by([(name, "ascending") for name in ("user", "time", "place")])
    users = events["user"]
    is_new_user = pc.not_equal(users[1:], users[:-1]).to_numpy()
    # Unsigned, since the pause between two int64 times may not fit in one.
    pauses = np.diff(events["time"].to_numpy().view(np.uint64))
    starts = np.flatnonzero(is_new_user if gap is None else is_new_user | (pauses > gap)) + 1
    offsets = np.concatenate([[0], starts, [len(events)]]).astype(np.int32)
    items = pa.ListArray.from_arrays(offsets, events["item"].combine_chunks())
    users_seen = int(is_new_user.sum()) + 1
    counters = {"events read": len(events), "users": users_seen, "sessions kept": len(items)}
    return TokenShard.from_lists(items), counters
