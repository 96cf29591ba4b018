"""Pairs later text with earlier text that it may repeat, and fetches that text to compare it."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.stages.dedup.shard import (
    ANCHOR,
    PLACE,
    PLACE_BITS,
    SHORTEST_PASSAGE,
    LoadShard,
    TextShard,
)
from pipelines.stages.dedup.signatures import Kind
from pipelines.stages.routing import Routed, route

MAX_DIFFERING_BITS = 16  # between the sketches of near copies; minhash.py derives it


def send_signatures(signed: Iterable[tuple[int, pa.Table]], partitions: int) -> Routed:
    """Routes the signatures of some shards, given with their numbers, by bucket."""
    tables = []
    for number, rows in signed:
        salt = np.uint64(number + 1) * rows["local"].to_numpy()
        address = rows["place"].to_numpy() + np.int64(number << PLACE_BITS)
        columns = {"bucket": rows["bucket"].to_numpy() + salt, "address": address}
        tables.append(pa.table(columns | {n: rows[n] for n in ("check", "paragraph", "kind")}))
    rows = pa.concat_tables(tables)
    return route(rows, (rows["bucket"].to_numpy() % partitions).astype(np.uint16))


def pair_up(rows: pa.Table, bundle_size: int) -> Routed:
    """Sends each pair to its original's shard, and tells a copy's own shard that it is one.

    From here on rows are routed by bundle: `bundle_size` shards that follow each other.
    """
    rows = _sharing_a_bucket(rows).sort_by([("bucket", "ascending"), ("address", "ascending")])
    bucket, address, check, paragraph, kind = (column.to_numpy() for column in rows.columns)
    opens = np.ones(len(rows), bool)
    opens[1:] = bucket[1:] != bucket[:-1]
    copy = np.flatnonzero(~opens)
    # A row is compared with its bucket's first or else with the one before it: never quadratic.
    first = np.flatnonzero(opens)[np.cumsum(opens)[copy] - 1]
    limit = np.where(kind[copy] == Kind.NEAR, MAX_DIFFERING_BITS, 0)
    original = np.where(np.bitwise_count(check[copy] ^ check[first]) <= limit, first, copy - 1)
    distance = np.bitwise_count(check[copy] ^ check[original])
    is_twin = paragraph[copy] == paragraph[original]
    is_pair = (distance <= limit) & (is_twin == (kind[copy] == Kind.EXACT))

    columns = {"kind": kind[copy], "copy": address[copy], "original": address[original]}
    pairs = pa.table(columns | {"distance": distance}).filter(is_pair)
    pairs = pairs.group_by(pairs.column_names, use_threads=False).aggregate([])  # bands agree
    copies, originals = (pairs[name].to_numpy() >> PLACE_BITS for name in ("copy", "original"))
    is_notice = (pairs["kind"].to_numpy() != Kind.PASSAGE) & (copies != originals)
    sent = pa.concat_tables([pairs, pairs.filter(is_notice)])
    shards = np.append(originals, copies[is_notice])
    return route(sent.append_column("shard", [shards]), shards // bundle_size)


def _sharing_a_bucket(rows: pa.Table) -> pa.Table:
    """Nearly all rows are alone in theirs, and sorting the numbers alone is far quicker."""
    buckets = np.sort(rows["bucket"].to_numpy())
    shared = pa.array(buckets[1:][buckets[1:] == buckets[:-1]])
    return rows.filter(pc.is_in(rows["bucket"], shared))


def send_originals(pairs: pa.Table, load: LoadShard, bundle_size: int) -> Routed:
    """Sends the text of a bundle's shards to the bundles that may repeat it."""
    messages = defaultdict(list)
    for number, its_pairs in route(pairs.drop_columns("shard"), pairs["shard"].to_numpy()):
        for bundle, rows in _originals(load(number), number, its_pairs, bundle_size):
            messages[bundle].append(rows)
    return ((bundle, pa.concat_tables(tables)) for bundle, tables in messages.items())


def _originals(shard: TextShard, number: int, pairs: pa.Table, bundle_size: int) -> Routed:
    """What shard `number` has to send.

    In each row, `text` is to be compared with what starts at the address `copy`. `source` is its
    paragraph, as a shard's number and then a row's. `stays` says that this is itself no copy.
    """
    is_passage = pairs["kind"].to_numpy() == Kind.PASSAGE
    is_ours = pairs["original"].to_numpy() >> PLACE_BITS == number
    paragraphs = pairs.filter(is_ours & ~is_passage)
    paragraphs = paragraphs.group_by(pairs.column_names, use_threads=False).aggregate([])
    wanted = pa.concat_tables(
        [_whole(paragraphs, shard), _passages(pairs.filter(is_passage), shard)]
    )

    original = wanted["original"].to_numpy()
    source = (number << PLACE_BITS) + shard.rows_at(original & PLACE)
    stays = ~np.isin(original, pairs["copy"].to_numpy()[~is_passage])
    wanted = wanted.append_column("source", [source]).append_column("stays", [stays])
    for to, rows in route(wanted, (wanted["copy"].to_numpy() >> PLACE_BITS) // bundle_size):
        spans = zip(rows["start"].to_pylist(), rows["stop"].to_pylist(), strict=True)
        sent = pa.array([shard.data[start:stop] for start, stop in spans], pa.binary())
        rows = rows.drop_columns(["original", "start", "stop"])
        yield to, rows.append_column("text", sent.dictionary_encode())


def _whole(pairs: pa.Table, shard: TextShard) -> pa.Table:
    """Adds where each original starts and stops. An exact copy needs none of its text."""
    start = pairs["original"].to_numpy() & PLACE
    end = shard.offsets[shard.rows_at(start) + 1] - 1
    stop = np.where(pairs["kind"].to_numpy() == Kind.EXACT, start, end)
    return pairs.append_column("start", [start]).append_column("stop", [stop])


def _passages(anchors: pa.Table, shard: TextShard) -> pa.Table:
    """Joins the anchors of each shared passage, and adds where it can at most start and stop."""
    copy, original = anchors["copy"].to_numpy(), anchors["original"].to_numpy()
    order = np.lexsort((original, copy - original))
    shift, copy, place = (copy - original)[order], copy[order], original[order] & PLACE
    row, opens = shard.rows_at(place), np.ones(len(order) + 1, bool)
    is_far = np.diff(place) > 2 * SHORTEST_PASSAGE
    opens[1:-1] = (np.diff(shift) != 0) | (np.diff(row) != 0) | is_far
    first, last = np.flatnonzero(opens[:-1]), np.flatnonzero(opens[1:])
    room = np.minimum(place[first] - shard.offsets[row[first]], copy[first] & PLACE)
    lead = np.minimum(room, SHORTEST_PASSAGE)
    stop = np.minimum(place[last] + ANCHOR + SHORTEST_PASSAGE, shard.offsets[row[last] + 1] - 1)
    passages = anchors.take(order[first]).set_column(1, "copy", [copy[first] - lead])
    return passages.append_column("start", [place[first] - lead]).append_column("stop", [stop])
