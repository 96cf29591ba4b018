"""What deduplication removed, with its place and what it repeats."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import pyarrow as pa

from pipelines.stages.dedup.shard import PLACE_BITS
from pipelines.stages.dedup.verdicts import CUT_ORIGINALS, CUTS, ORIGINALS, ROWS
from w2v_core.store.files import Store, StoredFile
from w2v_core.store.manifest import Manifest
from w2v_core.store.tables import from_bytes
from w2v_core.system.urls import masked


def removed(
    store: Store, texts: Sequence[StoredFile], verdicts: Manifest
) -> Iterator[tuple[str, ...]]:
    """Reason, place and text, then the place and text of the paragraph that stayed."""

    @lru_cache(maxsize=64)
    def paragraphs(shard: int) -> pa.Table:
        return from_bytes(store.read(texts[shard]))

    def records(shard: int, *suffixes: str) -> list[dict[str, int]]:
        files = verdicts.parts[shard].files
        tables = [from_bytes(store.read(files[s])).to_pylist() for s in suffixes if s in files]
        return [what | why for what, why in zip(*tables, strict=True)]

    @lru_cache(maxsize=256)
    def dropped(shard: int) -> dict[int, dict[str, int]]:
        return {record["row"]: record for record in records(shard, ROWS, ORIGINALS)}

    def show(shard: int, row: int) -> tuple[str, str]:
        (paragraph,) = paragraphs(shard).slice(row, 1).to_pylist()
        return f"{masked(paragraph['source'])} {paragraph['number']}", paragraph["text"]

    def survivor(address: int) -> tuple[str, str]:
        shard, row = divmod(address, 1 << PLACE_BITS)
        while record := dropped(shard).get(row):  # an original may be a copy itself
            shard, row = divmod(record["original"], 1 << PLACE_BITS)
        return show(shard, row)

    for shard in range(len(texts)):
        for row, record in dropped(shard).items():
            reason = "exact copy" if record["exact"] else "near copy"
            yield reason, *show(shard, row), *survivor(record["original"])
        for cut in records(shard, CUTS, CUT_ORIGINALS):
            place, text = show(shard, cut["row"])
            passage = text.encode()[cut["start"] : cut["stop"]].decode()
            yield "repeated passage", place, passage, *survivor(cut["original"])
