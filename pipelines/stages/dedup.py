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

from pipelines.stages import minhash
from pipelines.stages.stage import Job, Routed, bundles, checksums, partitions_for, route
from w2v_core.store.files import Store, StoredFile, fingerprint
from w2v_core.store.manifest import Manifest, PartWriter
from w2v_core.store.tables import from_bytes, to_bytes

# A part says which rows of one text shard to drop and, apart, what each of them repeats. That
# changes whenever a file is added in front, and should not make the shard be segmented again.
ROWS, ORIGINALS = "rows.arrow", "originals.arrow"
ROW_BITS = 32


def deduplicate(job: Job, texts: list[StoredFile]) -> Manifest:
    settings = job.settings.of_stages("dedup")
    texts = texts if job.settings.dedup != "none" else []
    sign = partial(_sign, job.store, job.settings.dedup == "near", partitions_for(len(texts)))
    return job.shuffle(
        "dedup",
        bundles(list(enumerate(texts))),
        (sign, _find_copies, _write_copies),
        fingerprint(checksums(texts), settings),
        len(texts),
        {"settings": settings},
    )


def _sign(
    store: Store, near: bool, partitions: int, shards: Sequence[tuple[int, StoredFile]]
) -> Routed:
    rows = pa.concat_tables(_shard_rows(store, near, *shard) for shard in shards)
    return route(rows, (rows["bucket"].to_numpy() % partitions).astype(np.uint16))


def _shard_rows(store: Store, near: bool, number: int, file: StoredFile) -> pa.Table:
    texts = from_bytes(store.read(file))["text"].to_pylist()
    digests = b"".join(xxhash.xxh3_128_digest(text.encode()) for text in texts)
    hashes = np.frombuffer(digests, np.uint64).reshape(-1, 2)
    addresses = (number << ROW_BITS) + np.arange(len(texts))
    _, first, inverse = np.unique(hashes[:, 0], return_index=True, return_inverse=True)
    # A repeat within the shard meets its original in a bucket of this shard's own, so that a line
    # of boilerplate sends one bucket a row for each shard, not one for each time that it occurs.
    repeated = np.bincount(inverse)[inverse] > 1
    tables = [
        _rows(hashes[first, 0], hashes[first], addresses[first], exact=True),
        _rows(hashes[repeated, 1] + number, hashes[repeated], addresses[repeated], exact=True),
    ]
    if near:
        signed, bands, sketches = minhash.signatures([texts[row] for row in first])
        tables += [_rows(band, sketches, addresses[first[signed]], exact=False) for band in bands.T]
    return pa.concat_tables(tables)


def _rows(
    buckets: np.ndarray, sketches: np.ndarray, addresses: np.ndarray, exact: bool
) -> pa.Table:
    columns = [buckets, sketches[:, 0], sketches[:, 1], addresses, np.full(len(buckets), exact)]
    return pa.table(columns, ["bucket", "low", "high", "address", "exact"])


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
    close = differing <= np.where(exact[copy], 0, minhash.MAX_DIFFERING_BITS)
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
