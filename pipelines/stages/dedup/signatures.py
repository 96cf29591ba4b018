"""What a shard says of its paragraphs so that copies can be found: rows that meet in buckets."""

from enum import IntEnum
from itertools import pairwise

import numpy as np
import pyarrow as pa
import xxhash

from pipelines.stages.dedup.shard import TextShard


class Kind(IntEnum):
    EXACT = 0  # the bucket is half of a paragraph's hash, and the check the other half
    NEAR = 1  # the bucket is a MinHash band, and the check a sketch
    PASSAGE = 2  # the bucket is an anchor


def sign(shard: TextShard, near: bool) -> tuple[pa.Table, dict[str, int]]:
    spans, text = pairwise(shard.offsets.tolist()), memoryview(shard.data)
    digests = b"".join([xxhash.xxh3_128_digest(text[start : end - 1]) for start, end in spans])
    buckets, checks = np.frombuffer(digests, np.uint64).reshape(-1, 2).T
    identities = checks.astype(np.uint32)  # enough to pass over a paragraph's exact copies
    starts = shard.offsets[:-1]
    tables = _with_local_repeats(_rows(Kind.EXACT, buckets, checks, starts, identities))
    if near:
        from pipelines.stages.dedup import minhash, ngrams  # these load Numba

        distinct = np.sort(np.unique(buckets, return_index=True)[1])
        signed, bands, sketches = minhash.signatures(shard, distinct)
        rows = distinct[signed]
        tables += [_rows(Kind.NEAR, b, sketches, starts[rows], identities[rows]) for b in bands.T]

        data = np.frombuffer(shard.data, np.uint8)
        anchors, places = ngrams.anchors(data, starts[distinct], shard.offsets[distinct + 1] - 1)
        owners = identities[shard.rows_at(places)]
        rows = _rows(Kind.PASSAGE, anchors, np.zeros_like(anchors), places, owners)
        tables += _with_local_repeats(rows)
    return pa.concat_tables(tables), {"paragraphs read": len(starts)}


def _rows(
    kind: Kind, buckets: np.ndarray, checks: np.ndarray, places: np.ndarray, identities: np.ndarray
) -> pa.Table:
    columns = {"bucket": buckets, "check": checks, "place": places.astype(np.uint32)}
    kinds, is_local = np.full(len(places), kind, np.int8), np.zeros(len(places), bool)
    return pa.table(columns | {"paragraph": identities, "kind": kinds, "local": is_local})


def _with_local_repeats(rows: pa.Table) -> list[pa.Table]:
    """A repeat within a shard meets its original in a bucket of that shard's own, so boilerplate
    sends any one bucket a row for each shard, and not for each time that it occurs."""
    ids = rows["bucket"].combine_chunks().dictionary_encode().indices.to_numpy()
    is_first = np.diff(np.maximum.accumulate(ids), prepend=-1) > 0  # ids go by first appearance
    repeats = rows.filter(np.bincount(ids)[ids] > 1).drop_columns("local")
    return [rows.filter(is_first), repeats.append_column("local", [np.ones(len(repeats), bool)])]
