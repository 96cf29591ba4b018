"""Draws an epoch's records from an id shard, as Parquet."""

from collections.abc import Iterator

from w2v_core.records.batch import Records
from w2v_core.records.sampler import Draw, Sampler
from w2v_core.records.stored import to_parquet
from w2v_core.text.shards import Sentences


def draw_records(
    sampler: Sampler, shard: Sentences, epoch: int, number: int
) -> tuple[memoryview, dict[str, int]]:
    """`number` is the shard's place in the corpus, which seeds its draw along with the epoch."""
    draw, sizes = Draw(sampler, shard, epoch, number), list[int]()

    def batches() -> Iterator[Records]:
        for batch in range(draw.batch_count):
            records = draw.records(range(batch, batch + 1))
            sizes.append(len(records.targets))
            yield records

    parquet = to_parquet(batches())
    return parquet, {
        "tokens read": len(shard.ids),
        "records kept": sum(sizes),
        "dropped: subsampled": len(shard.ids) - draw.kept_tokens,
        "dropped: no context": draw.kept_tokens - sum(sizes),
    }
