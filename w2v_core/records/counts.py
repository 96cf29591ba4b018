"""The count of every word in the corpus, however rare, kept in hash partitions."""

import zlib

import pyarrow.compute as pc

from w2v_core.errors import DamagedError
from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest
from w2v_core.store.tables import from_bytes

TOTALS = "all.arrow"  # the suffix of a partition's file


word_hash = zlib.crc32  # of its UTF-8


def corpus_count(store: Store, word: str) -> int | None:
    """How often `word` occurs before --min-count and --max-vocab. None if the counts are gone."""
    try:
        if not (manifest := Manifest.load(store, "count")):
            return None
        partitions = manifest.files(TOTALS)
        counts = from_bytes(store.read(partitions[word_hash(word.encode()) % len(partitions)]))
    except DamagedError:
        return None
    return sum(counts.filter(pc.equal(counts["token"], word))["count"].to_pylist())
