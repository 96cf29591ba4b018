"""What training needs from the ids and records manifests, as one Arrow table for each.

A terabyte of text has 250,000 id shards and five times as many record files. Their manifests are
hundreds of megabytes of JSON, too much for every rank to parse. So a large manifest has its index
stored beside it. The manifest stays the authority: an index that is missing, damaged or out of date
is passed over, and the same table is made from the manifest.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from multiprocessing.context import get_spawning_popen
from multiprocessing.heap import BufferWrapper
from typing import Any

import pyarrow as pa

from w2v_core.errors import DamagedError
from w2v_core.store.files import Store, StoredFile, checksum, fingerprint
from w2v_core.store.manifest import Manifest, Part
from w2v_core.store.tables import from_bytes, to_bytes

FEWEST_INDEXED = 1000  # parts; a smaller manifest is parsed in a few milliseconds
TAIL_BYTES = 128  # of a manifest: enough to cover the checksum that it ends with

_NUMBERS = re.compile(r"\d+")


@dataclass(eq=False)
class Index:
    about: dict[str, Any]
    table: pa.Table  # a row for each file

    def file(self, row: int, name: str) -> StoredFile:
        size, digest = (self.table[column][row].as_py() for column in ("size", "checksum"))
        return StoredFile(name, size, f"{digest:016x}")

    def __reduce__(self) -> tuple[Any, ...]:
        """Spawned processes, such as loader workers, all read one copy in shared memory."""
        if get_spawning_popen():
            return _in_shared_memory, (self.about, self._shared)
        return Index, (self.about, self.table)

    @cached_property
    def _shared(self) -> BufferWrapper:
        """This is what a `RawArray` is made of. One of those cannot be made while spawning."""
        data = to_bytes(self.table, compression=None).cast("B")
        memory = BufferWrapper(len(data))
        memory.create_memoryview()[:] = data
        return memory


def _in_shared_memory(about: dict[str, Any], memory: BufferWrapper) -> Index:
    return Index(about, from_bytes(memory.create_memoryview()))


def load_index(store: Store, stage: str) -> Index | None:
    """The index of "ids" or "records". None if the stage has not been committed."""
    header_name, _ = index_names(stage)
    with suppress(DamagedError, FileNotFoundError):
        header = store.read_json(header_name)
        if header and header["manifest"] == _manifest_version(store, stage):
            return Index(header["about"], from_bytes(store.read(StoredFile(**header["table"]))))
    manifest = Manifest.load(store, stage)
    return _INDEXERS[stage](manifest) if manifest else None


def write_index(store: Store, manifest: Manifest) -> None:
    """Call it after committing a manifest. It does nothing for one that needs no index."""
    if manifest.stage not in _INDEXERS or len(manifest.parts) < FEWEST_INDEXED:
        return
    index = _INDEXERS[manifest.stage](manifest)
    header_name, table_name = index_names(manifest.stage)
    header = {
        "manifest": _manifest_version(store, manifest.stage),
        "about": index.about,
        "table": store.write(table_name, to_bytes(index.table)).to_json(),
    }
    store.write_json(header_name, header)


def index_names(stage: str) -> tuple[str, str]:
    return f"manifests/{stage}.index.json", f"manifests/{stage}.index.arrow"


def corpus_fingerprint(vocabulary: str, shards: Iterable[str]) -> str:
    """Takes the checksums of those files."""
    return fingerprint([vocabulary, *shards])


def key_in_draw(epoch: int, shard: int, draw: str) -> str:
    """`draw` is the fingerprint of the corpus and the sampling settings."""
    return f"epoch{epoch:03}-shard{shard:05}-{draw}"


def _manifest_version(store: Store, stage: str) -> str:
    """Changes whenever the manifest does, and takes one small read."""
    return checksum(store.fs.cat_file(store.path(f"manifests/{stage}.json"), start=-TAIL_BYTES))


def _index_ids(manifest: Manifest) -> Index:
    about: dict[str, Any] = dict(manifest.about)
    files = manifest.files()
    columns = {
        "name": pa.array([file.name for file in files], pa.string()),
        "tokens": pa.array([part.counters["tokens kept"] for part in manifest.parts], pa.int64()),
        "source": pa.array(about.pop("sources"), pa.string()),
    }
    whole = corpus_fingerprint(about["vocabulary"]["checksum"], (f.checksum for f in files))
    return Index(about | {"fingerprint": whole}, _table(files, **columns))


def _index_records(manifest: Manifest) -> Index:
    """Rows go by epoch and then by shard. They hold no names, which follow from `key_in_draw`."""

    def epoch_and_shard(part: Part) -> tuple[int, ...]:
        return tuple(map(int, _NUMBERS.findall(part.key)[:2]))

    parts = sorted(manifest.parts, key=epoch_and_shard)
    draw = parts[0].key.rpartition("-")[2] if parts else ""
    return Index({"draw": draw}, _table([part.files["parquet"] for part in parts]))


def _table(files: list[StoredFile], **columns: pa.Array) -> pa.Table:
    sizes = pa.array([file.size for file in files], pa.int64())
    checksums = pa.array([int(file.checksum, 16) for file in files], pa.uint64())
    return pa.table({"size": sizes, "checksum": checksums, **columns})


_INDEXERS = {"ids": _index_ids, "records": _index_records}
