"""Deduplicate."""

from collections.abc import Iterable, Iterator

import apache_beam as beam
import pyarrow as pa

from pipelines.readers.limits import UNIT_BYTES
from pipelines.runners.metrics import count
from pipelines.stages.dedup.matching import pair_up, send_originals, send_signatures
from pipelines.stages.dedup.shard import LoadShard, TextShard
from pipelines.stages.dedup.signatures import sign
from pipelines.stages.dedup.verdicts import decide, without_repeats
from pipelines.stages.routing import Routed, bundle_size, partitions_for
from pipelines.stages.table import STAGES
from pipelines.transforms.base import Configured, require_whole_corpus
from pipelines.transforms.batching import OfTexts
from pipelines.transforms.sharding import Shard, ToPieces, to_shards
from w2v_core.config import names_of
from w2v_core.store.tables import concatenated, from_bytes, to_bytes

Message = tuple[int, bytes]
Bundle = tuple[int, tuple[Iterable[Shard], Iterable[bytes]]]  # with the messages to its shards
_TITLE = STAGES["dedup"].title


@beam.typehints.with_input_types(str)
@beam.typehints.with_output_types(str)
class Deduplicate(Configured):
    """Drops repeated paragraphs, and cuts repeated passages out of the others.

    A paragraph is a line. Of two near copies, the one that arrives first stays. What is left on
    each side of a cut is a paragraph of its own. Timestamps are not kept.

    Args:
        **settings: `dedup`, which is "near" by default, "exact" or "none".
    """

    accepts = names_of("dedup")

    def expand(self, paragraphs: beam.PCollection[str]) -> beam.PCollection[str]:
        if self.settings.dedup == "none":
            return paragraphs | "Keep all" >> beam.Map(lambda paragraph: paragraph)
        require_whole_corpus(self, paragraphs)
        lines = paragraphs | "Split lines" >> beam.FlatMap(_lines)
        shards, starts = to_shards(lines, _TextPieces(), UNIT_BYTES)
        total = beam.pvalue.AsSingleton(starts | "Count shards" >> beam.Map(len))
        bundles = shards | "By bundle" >> beam.Map(_by_bundle, total)
        pairs = (
            shards
            | "Sign" >> beam.FlatMap(_sign, self.settings.dedup == "near", total)
            | "Shuffle to pair up" >> beam.GroupByKey()
            | "Pair up" >> beam.FlatMap(_pair_up, total)
        )
        originals = (
            (bundles, pairs)
            | "Shuffle to fetch originals" >> beam.CoGroupByKey()
            | "Fetch originals" >> beam.FlatMap(_send_originals, total)
        )
        return (
            (bundles, originals)
            | "Shuffle to compare" >> beam.CoGroupByKey()
            | "Compare" >> beam.FlatMap(_kept)
        )


class _TextPieces(OfTexts, ToPieces):
    title = _TITLE
    column, batch_length = pa.field("text", pa.string()), 1 << 16


def _lines(text: str) -> Iterator[str]:
    if not isinstance(text, str):
        raise _TextPieces.refusal(text)
    return filter(None, map(str.strip, text.split("\n")))


def _by_bundle(shard: Shard, shards: int) -> tuple[int, Shard]:
    return shard[0] // bundle_size(shards), shard


def _sent(routed: Routed) -> Iterator[Message]:
    for partition, rows in routed:
        message = bytes(to_bytes(rows))
        count(_TITLE, {"bytes shuffled": len(message)})
        yield partition, message


def _sign(shard: Shard, near: bool, shards: int) -> Iterator[Message]:
    number, table = shard
    signatures, counters = sign(TextShard(from_bytes(table)), near)
    count(STAGES["signatures"].title, counters)
    return _sent(send_signatures([(number, signatures)], partitions_for(shards)))


def _pair_up(partition: tuple[int, Iterable[bytes]], shards: int) -> Iterator[Message]:
    return _sent(pair_up(concatenated(partition[1]), bundle_size(shards)))


def _loader(tables: dict[int, bytes]) -> LoadShard:
    return lambda number: TextShard(from_bytes(tables[number]))


def _send_originals(bundle: Bundle, shards: int) -> Iterator[Message]:
    _, (own, messages) = bundle
    if pairs := concatenated(messages):
        yield from _sent(send_originals(pairs, _loader(dict(own)), bundle_size(shards)))


def _kept(bundle: Bundle) -> Iterator[str]:
    _, (own, messages) = bundle
    tables = dict(sorted(own))
    decided = decide(concatenated(messages), _loader(tables))
    for number, table in tables.items():
        verdicts, counters = decided.get(number, ({}, {}))
        count(_TITLE, counters)
        for paragraph in without_repeats(from_bytes(table)["text"], verdicts).to_pylist():
            yield from _lines(paragraph)
