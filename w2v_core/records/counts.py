"""The count of every word in the corpus, however rare, kept in hash partitions."""

import zlib

import pyarrow.compute as pc

from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest
from w2v_core.store.tables import from_bytes


def word_hash(word: str) -> int:
    return zlib.crc32(word.encode())


def corpus_count(store: Store, word: str) -> int:
    """How often `word` occurs in a run folder's corpus, before --min-count and --max-vocab."""
    manifest = Manifest.load(store, "count")
    if manifest is None:
        return 0
    partitions = manifest.files("all.arrow")
    counts = from_bytes(store.read(partitions[word_hash(word) % len(partitions)]))
    return sum(counts.filter(pc.equal(counts["token"], word))["count"].to_pylist())
