"""EmitRecords, and the id shards that records are drawn from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.runners.metrics import count
from pipelines.stages.table import STAGES
from pipelines.transforms.base import Configured, require_whole_corpus, upstream
from pipelines.transforms.batching import OfSentences
from pipelines.transforms.sharding import Shard, ToPieces, to_shards
from pipelines.transforms.vocabulary import Encode
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.records.defaults import fit_defaults
from w2v_core.records.index import corpus_fingerprint
from w2v_core.records.vocabulary import Vocabulary
from w2v_core.store.files import checksum
from w2v_core.text.shards import Sentences

SHARD_BYTES = 4 << 20  # a million ids


@dataclass(frozen=True)
class RecordShard:
    """The records that one epoch draws from one shard of the corpus.

    Attributes:
        epoch: Counted from 0.
        shard: Counted from 0.
        key: Names the draw by all that it depends on.
        parquet: A Parquet file, with a row group for each batch.
        counters: How many tokens were read and dropped, and how many records kept.
    """

    epoch: int
    shard: int
    key: str
    parquet: bytes
    counters: dict[str, int]

    def to_arrow(self) -> pa.Table:
        """A row for each record: `context`, `target` and `negatives`, as ids."""
        return pq.ParquetFile(pa.BufferReader(self.parquet)).read()


def vocabulary_upstream(ids: beam.PCollection[Any]) -> beam.PCollection[Vocabulary]:
    found = {applied.transform.vocabulary for applied in upstream(ids, Encode)}
    if len(found) != 1:
        raise UserError(
            f"These ids come from {len(found)} vocabularies. Make all of them with `Encode`, and "
            "give every `Encode` the same one."
        )
    return found.pop()


class ShardIds(beam.PTransform):
    """Sentences of ids to id shards, as a run folder stores them."""

    def expand(self, ids: beam.PCollection[list[int]]) -> beam.PCollection[Shard]:
        vocabulary = beam.pvalue.AsSingleton(vocabulary_upstream(ids))
        shards, _ = to_shards(ids, _IdPieces(), SHARD_BYTES)
        return shards | "Check ids" >> beam.Map(_checked, vocabulary)


class _IdPieces(OfSentences, ToPieces):
    title = "The step after Encode"
    column, batch_length = pa.field("ids", pa.list_(pa.int32())), 1 << 16


def _checked(shard: Shard, vocabulary: Vocabulary) -> Shard:
    """A step of the user's may have come after `Encode`, and kernels do not check bounds."""
    Sentences.from_bytes(shard[1]).check(len(vocabulary), "The collection after Encode")
    return shard


@beam.typehints.with_input_types(list[int])
@beam.typehints.with_output_types(RecordShard)
class EmitRecords(Configured):
    """The sentences of ids that `Encode` gives to a `RecordShard` for each epoch and shard.

    Args:
        **settings: `window`, `fixed_window`, `negative`, `ns_exponent`, `sample`, `epochs`, `seed`
            and `hs`. Those that are left out are fitted to the corpus, as the commands fit them.
    """

    accepts = (*STAGES["records"].settings, "hs")

    def expand(self, ids: beam.PCollection[list[int]]) -> beam.PCollection[RecordShard]:
        require_whole_corpus(self, ids)
        vocabulary = beam.pvalue.AsSingleton(vocabulary_upstream(ids))
        shards = ids | "Shard" >> ShardIds()
        corpus = (
            shards
            | "Checksums" >> beam.MapTuple(lambda number, table: (number, checksum(table)))
            | "Gather checksums" >> beam.combiners.ToList()
            | "Fingerprint" >> beam.Map(_fingerprint, vocabulary)
        )
        drawing = beam.ParDo(_Draw(self.settings), vocabulary, beam.pvalue.AsSingleton(corpus))
        return shards | "Draw" >> drawing


def _fingerprint(checksums: list[tuple[int, str]], vocabulary: Vocabulary) -> str:
    in_order = (each for _, each in sorted(checksums))
    return corpus_fingerprint(checksum(vocabulary.to_bytes()), in_order)


class _Draw(beam.DoFn):
    _corpus = ""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def process(self, shard: Shard, vocabulary: Vocabulary, corpus: str) -> Iterator[RecordShard]:
        from pipelines.stages.emit import draw_records  # these load Numba
        from w2v_core.records.sampler import Sampler
        from w2v_core.records.stored import record_key

        if corpus != self._corpus:
            fitted = fit_defaults(self._settings, vocabulary.counts)
            self._sampler, self._corpus = Sampler(vocabulary.counts, fitted), corpus
        number, sentences = shard[0], Sentences.from_bytes(shard[1])
        key = record_key(corpus, self._sampler.settings)
        for epoch in range(self._settings.epochs):
            parquet, counters = draw_records(self._sampler, sentences, epoch, number)
            count(STAGES["records"].title, counters)
            yield RecordShard(epoch, number, key(epoch, number), bytes(parquet), counters)
