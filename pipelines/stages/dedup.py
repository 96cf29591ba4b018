"""Finds the paragraphs that repeat an earlier one. Only signatures are shuffled, never text.

Each paragraph sends rows of (bucket, sketch, address). A row whose sketch is close to that of an
earlier row in its bucket marks a copy. Exact copies meet in the bucket of their hash, near copies
in a MinHash band. An address is the shard's number, then the row's, so earlier means smaller.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import xxhash

from pipelines.stages.stage import Job, Routed, bundles, checksums, partitions_for, route
from w2v_core.store.files import Store, StoredFile, fingerprint
from w2v_core.store.manifest import Manifest, PartWriter
from w2v_core.store.tables import from_bytes, to_bytes

# A part says which rows of one text shard to drop and, apart, what each of them repeats. That
# changes whenever a file is added in front, and should not make the shard be segmented again.
ROWS, ORIGINALS = "rows.arrow", "originals.arrow"
ROW_BITS = 32
MAX_DIFFERING_BITS = 22  # between the sketches of near copies; minhash.py derives it
_EXACT, _WITHIN_SHARD, _NEAR = range(3)  # kinds of bucket


def deduplicate(job: Job, texts: list[StoredFile]) -> Manifest:
    settings = job.settings.of_stages("dedup")
    texts = texts if job.settings.dedup != "none" else []
    near = job.settings.dedup == "near"
    tasks = [(fingerprint(text.checksum, near), text) for text in texts]
    signed = job.map("signatures", partial(_sign, near), tasks, {}).files()
    steps = partial(_send, job.store, partitions_for(len(signed))), _find_copies, _write_copies
    key, about = fingerprint(checksums(signed)), {"settings": settings}
    return job.shuffle("dedup", bundles(list(enumerate(signed))), steps, key, len(signed), about)


def _sign(near: bool, writer: PartWriter, file: StoredFile) -> None:
    """Stores a shard's rows, so that an update signs only the new text."""
    texts = from_bytes(writer.store.read(file))["text"].to_pylist()
    digests = b"".join(xxhash.xxh3_128_digest(text.encode()) for text in texts)
    hashes = np.frombuffer(digests, np.uint64).reshape(-1, 2)
    _, first, inverse = np.unique(hashes[:, 0], return_index=True, return_inverse=True)
    repeated = np.flatnonzero(np.bincount(inverse)[inverse] > 1)
    tables = [
        _rows(hashes[first, 0], hashes[first], first, _EXACT),
        _rows(hashes[repeated, 1], hashes[repeated], repeated, _WITHIN_SHARD),
    ]
    if near:
        from pipelines.stages import minhash  # loads Numba, which other tasks can do without

        signed, bands, sketches = minhash.signatures([texts[row] for row in first])
        tables += [_rows(band, sketches, first[signed], _NEAR) for band in bands.T]
    writer.write("arrow", to_bytes(pa.concat_tables(tables)))
    writer.count({"paragraphs read": len(texts)})


def _rows(buckets: np.ndarray, sketches: np.ndarray, rows: np.ndarray, kind: int) -> pa.Table:
    columns = [buckets, sketches[:, 0], sketches[:, 1], rows, np.full(len(rows), kind, np.int8)]
    return pa.table(columns, ["bucket", "low", "high", "row", "kind"])


def _send(store: Store, partitions: int, shards: Sequence[tuple[int, StoredFile]]) -> Routed:
    tables = []
    for number, file in shards:
        bucket, low, high, row, kind = (c.to_numpy() for c in from_bytes(store.read(file)).columns)
        # A repeat within a shard meets its original in a bucket of that shard's own, so a line of
        # boilerplate sends any one bucket a row for each shard, not for each time that it occurs.
        bucket = bucket + np.uint64(number) * (kind == _WITHIN_SHARD)
        columns = [bucket, low, high, (number << ROW_BITS) + row, kind != _NEAR]
        tables.append(pa.table(columns, ["bucket", "low", "high", "address", "exact"]))
    rows = pa.concat_tables(tables)
    return route(rows, (rows["bucket"].to_numpy() % partitions).astype(np.uint16))


def _find_copies(rows: pa.Table) -> Routed:
    bucket, low, high, address, exact = (column.to_numpy() for column in rows.columns)
    order = np.lexsort((address, bucket))
    opens = np.append(True, bucket[order][1:] != bucket[order][:-1])
    later = np.flatnonzero(~opens)
    head = np.flatnonzero(opens)[np.cumsum(opens)[later] - 1]
    # A row is compared with its bucket's first and with the one before it: never quadratic.
    copy, original = np.tile(order[later], 2), order[np.append(head, later - 1)]
    differing = np.bitwise_count(low[copy] ^ low[original])
    differing += np.bitwise_count(high[copy] ^ high[original])
    close = differing <= np.where(exact[copy], 0, MAX_DIFFERING_BITS)
    copy, original = copy[close], original[close]
    pairs = pa.table({"copy": address[copy], "original": address[original], "exact": exact[copy]})
    return route(pairs, address[copy] >> ROW_BITS)


def _write_copies(writer: PartWriter, pairs: pa.Table | None) -> None:
    if pairs is None:
        return
    pairs = pairs.sort_by([("exact", "descending"), ("original", "ascending")])
    copies, best = np.unique(pairs["copy"].to_numpy(), return_index=True)
    originals = pairs.take(best).drop_columns("copy")
    writer.write(ROWS, to_bytes(pa.table({"row": copies & (1 << ROW_BITS) - 1})))
    writer.write(ORIGINALS, to_bytes(originals))
    exact = originals["exact"].to_numpy().sum()
    writer.count({"exact copy": exact, "near copy": len(copies) - exact}, "dropped: ")
