"""CountWords, BuildVocabulary and Encode."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa

from pipelines.runners.metrics import count
from pipelines.stages.count import by_word, count_words, rank, summed, totals_of
from pipelines.stages.encode import Encoder, encode
from pipelines.stages.table import STAGES
from pipelines.transforms.base import Configured, require_whole_corpus
from pipelines.transforms.batching import Batched, OfSentences
from pipelines.transforms.text import rules_upstream
from w2v_core.config import Settings, names_of
from w2v_core.errors import UserError
from w2v_core.records.corpus import PreparedCorpus, load_vocabulary
from w2v_core.records.vocabulary import COUNTS, Vocabulary, most_frequent, require_trainable
from w2v_core.run.wording import errors_with_keywords
from w2v_core.store.files import Store
from w2v_core.store.tables import concatenated, to_bytes
from w2v_core.text.phrasebook import Phrasebook
from w2v_core.text.rules import TextRules
from w2v_core.text.shards import TokenShard

PARTITIONS = 64  # each worker that sums one holds its share of the distinct words

Message = tuple[int, bytes]
WordCount = tuple[str, int]


@beam.typehints.with_input_types(list[str])
@beam.typehints.with_output_types(WordCount)
class CountWords(beam.PTransform):
    """Sentences to a (word, count) pair for every distinct word of each window.

    Args:
        label: Its name in the pipeline.
    """

    def expand(self, sentences: beam.PCollection[list[str]]) -> beam.PCollection[WordCount]:
        return (
            sentences
            | "Count batches" >> beam.ParDo(_CountBatches()).with_output_types(Message)
            | "Sum by word" >> beam.CombinePerKey(_Sum())
            | "To pairs" >> beam.FlatMapTuple(_to_pairs)
        )


def _token_shard(batch: list[list[str]]) -> TokenShard:
    try:
        return TokenShard.from_lists(pa.array(batch, pa.list_(pa.string())))
    except pa.ArrowTypeError as error:
        raise UserError(f"Tokens must be strings ({error}). Map ids through `str`.") from None


def _messages(counts: pa.Table) -> Iterator[tuple[int, Message]]:
    return ((0, (to, bytes(to_bytes(rows)))) for to, rows in by_word(counts, PARTITIONS))


class _CountBatches(OfSentences):
    title = STAGES["count"].title

    def convert(self, batch: list[list[str]]) -> Iterator[tuple[int, Message]]:
        return _messages(count_words([_token_shard(batch)]))


class _Sum(beam.CombineFn):
    """Adds up tables of counts. They wait until they outweigh the sum so far, which comes first."""

    def create_accumulator(self) -> list[bytes]:
        return []

    def add_input(self, tables: list[bytes], table: bytes) -> list[bytes]:
        tables.append(table)
        return self.compact(tables) if sum(map(len, tables)) > 4 * len(tables[0]) else tables

    def merge_accumulators(self, accumulators: Iterable[list[bytes]]) -> list[bytes]:
        merged: list[bytes] = []
        for table in (table for tables in accumulators for table in tables):
            merged = self.add_input(merged, table)
        return merged

    def compact(self, tables: list[bytes]) -> list[bytes]:
        return [bytes(to_bytes(summed(concatenated(tables))))] if len(tables) > 1 else tables

    def extract_output(self, tables: list[bytes]) -> list[bytes]:
        return tables


def _to_pairs(_partition: int, tables: list[bytes]) -> Iterator[WordCount]:
    totals, counters = totals_of(concatenated(tables))
    count(STAGES["count"].title, counters)
    return zip(totals["token"].to_pylist(), totals["count"].to_pylist(), strict=True)


@beam.typehints.with_input_types(WordCount)
@beam.typehints.with_output_types(Vocabulary)
class BuildVocabulary(Configured):
    """(word, count) pairs to one `Vocabulary`. The counts of a word that recurs are added up.

    Args:
        **settings: `min_count` and `max_vocab`.
    """

    accepts = names_of("count")

    def expand(self, counts: beam.PCollection[WordCount]) -> beam.PCollection[Vocabulary]:
        require_whole_corpus(self, counts)
        candidates = (
            counts
            | "To tables" >> beam.ParDo(_ToTables()).with_output_types(Message)
            | "Sum by word" >> beam.CombinePerKey(_Sum())
            | "Keep frequent words" >> beam.Map(_candidates, self.settings)
            | "Gather" >> beam.combiners.ToList()
        )
        return candidates | "Rank" >> beam.Map(_rank, self.settings)


class _ToTables(Batched):
    title = STAGES["vocab"].title
    takes, batch_length = tuple, 1 << 20
    remedy = "Give it (word, count) pairs, as `CountWords` makes them."

    def convert(self, batch: list[WordCount]) -> Iterator[tuple[int, Message]]:
        return _messages(pa.table(list(map(list, zip(*batch, strict=True))), schema=COUNTS))


def _candidates(partition: tuple[int, list[bytes]], settings: Settings) -> tuple[int, bytes]:
    totals, _ = totals_of(concatenated(partition[1]))
    return len(totals), bytes(to_bytes(most_frequent(totals, settings)))


def _rank(partitions: list[tuple[int, bytes]], settings: Settings) -> Vocabulary:
    vocabulary, counters = rank(concatenated(table for _, table in partitions), settings)
    count(STAGES["vocab"].title, counters)
    with errors_with_keywords():
        require_trainable(len(vocabulary), sum(distinct for distinct, _ in partitions), settings)
    return vocabulary


@beam.typehints.with_input_types(list[str])
@beam.typehints.with_output_types(list[int])
class Encode(beam.PTransform):
    """Sentences of tokens to sentences of ids. It keeps no state, so also works on a stream.

    Words that the vocabulary lacks are left out, as are the sentences that this empties.

    Args:
        vocabulary: The collection that `BuildVocabulary` gives, or a run folder to take it from.
            `Clean` and `Segment` must then have that folder's settings.
    """

    def __init__(self, vocabulary: "beam.PCollection[Vocabulary] | str | os.PathLike[str]") -> None:
        super().__init__()
        self._source: Any = getattr(vocabulary, "pvalue", vocabulary)  # out of an `AsSingleton`
        self.is_borrowed = not isinstance(self._source, beam.PCollection)

    def expand(self, sentences: beam.PCollection[list[str]]) -> beam.PCollection[list[int]]:
        self.vocabulary, phrasebook = self._source, Phrasebook()
        if self.is_borrowed:
            prepared = PreparedCorpus(Store(self._source))
            _require_same_rules(ours := rules_upstream(sentences), prepared)
            if ours and prepared.rules:
                phrasebook = prepared.rules.phrasebook
            files = sentences.pipeline | "Folder" >> beam.Create([prepared.vocabulary_file])
            self.vocabulary = files | "Read vocabulary" >> beam.Map(
                partial(load_vocabulary, prepared.store)
            )
        encoding = beam.ParDo(_Encode(phrasebook), beam.pvalue.AsSingleton(self.vocabulary))
        return sentences | "Encode" >> encoding.with_output_types(list[int])


def _require_same_rules(ours: TextRules | None, prepared: PreparedCorpus) -> None:
    """Text that was cut otherwise would silently lose the words that are spelt otherwise."""
    if ours and prepared.rules:
        theirs = prepared.rules.to_json()
        if differing := [name for name, value in ours.to_json().items() if theirs[name] != value]:
            raise UserError(
                f"{prepared.store.url} was prepared with another {', '.join(differing)}. Give "
                "Clean and Segment the settings that it had."
            )


class _Encode(OfSentences):
    title = STAGES["ids"].title
    _vocabulary: Vocabulary | None = None

    def __init__(self, phrasebook: Phrasebook) -> None:
        self._phrasebook = phrasebook

    def process(  # type: ignore[override]
        self,
        element: Any,
        vocabulary: Vocabulary,
        windowed: Any = beam.DoFn.WindowedValueParam,
    ) -> Any:
        if vocabulary is not self._vocabulary:  # a runner may fetch it again for each bundle
            if vocabulary != self._vocabulary:
                self._encoder = Encoder(vocabulary, self._phrasebook)
            self._vocabulary = vocabulary
        return super().process(element, windowed)

    def convert(self, batch: list[list[str]]) -> Iterator[tuple[int, list[int]]]:
        has_tokens = np.flatnonzero(list(map(any, batch)))  # a shard leaves the others out
        shard = _token_shard(batch)
        # Lists do not say where commas stood, so accidents are split, but no phrase is joined.
        apart = np.zeros(len(shard.sentences.ids), bool)
        shard = self._encoder.with_phrases(replace(shard, adjoins=apart))
        ids = self._encoder.ids_of(shard)
        encoded, counters = encode(shard, ids)
        count(self.title, counters)
        known = np.append(0, np.cumsum(ids[shard.sentences.ids] >= 0))[shard.sentences.offsets]
        sources = has_tokens[np.diff(known) > 0]
        return zip(sources.tolist(), encoded.split(encoded.ids.tolist()), strict=True)
