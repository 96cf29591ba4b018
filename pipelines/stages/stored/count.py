"""The count and vocab stages. They are apart, so that a new --min-count does not count again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from pipelines.stages.clean import TOKENS
from pipelines.stages.count import by_word, count_words, count_words_and_phrases, rank, totals_of
from pipelines.stages.routing import bundles, partitions_for
from pipelines.stages.stored.flow import Flow, Outputs, Plan, Run, Step
from pipelines.stages.stored.phrases import joiner_of
from w2v_core.errors import UserError
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.counts import TOTALS
from w2v_core.records.vocabulary import most_frequent
from w2v_core.store.files import Store, StoredFile
from w2v_core.store.manifest import About, Manifest, PartWriter
from w2v_core.store.tables import to_bytes
from w2v_core.text.shards import TokenShard

HISTOGRAM = "histogram.arrow"


def count_flow(sources: Sequence[str]) -> Flow:
    """`sources` are the stages whose token shards make up the corpus."""
    steps = [Step("Count shards", _count_shards), Step("Sum by word", _write_totals)]
    return Flow("count", partial(_plan_counts, sources), steps)


def stored_shards(store: Store) -> Iterator[TokenShard]:
    """The corpus as it was cut. A folder that `WriteRecords` made has only its id shards."""
    if counted := Manifest.load(store, "count"):
        for file in counted.about["tokens"]:
            yield TokenShard.from_bytes(store.read(StoredFile(**file)))
        return
    prepared = PreparedCorpus(store)
    words = prepared.vocabulary.table["token"].combine_chunks()
    for number in range(len(prepared.shards)):
        yield TokenShard(words, prepared.load_shard(number))


def _plan_counts(sources: Sequence[str], run: Run) -> Plan:
    shards = [file for stage in sources for file in run.manifest(stage).files(TOKENS)]
    about: About = {"tokens": [file.to_json() for file in shards]}
    books = run.manifest("phrases").files() if run.settings.phrases else []
    if book := next(iter(books), None):
        about["phrasebook"] = book.to_json()
    keys = run.partition_keys("count", shards + books, partitions_for(len(shards)))
    counting = [(bundle, book, len(keys)) for bundle in bundles(shards)]
    return Plan(keys, lambda _: [counting, keys], about)


def _count_shards(run: Run, task: tuple[Sequence[StoredFile], StoredFile | None, int]) -> Outputs:
    files, book, partitions = task
    shards = (TokenShard.from_bytes(run.store.read(file)) for file in files)
    if book:
        return by_word(count_words_and_phrases(shards, joiner_of(run.store.url, book)), partitions)
    return by_word(count_words(shards), partitions)


def _write_totals(run: Run, key: str, counts: pa.Table | None) -> Outputs:
    writer, (totals, counters) = PartWriter(run.store, "count", key), totals_of(counts)
    writer.write(TOTALS, to_bytes(totals))
    histogram = np.unique(totals["count"].to_numpy(), return_counts=True)
    writer.write(HISTOGRAM, to_bytes(pa.table(list(histogram), ["count", "words"])))
    writer.count(counters)
    yield writer.part


def _plan_vocabulary(run: Run) -> Plan:
    counted = run.manifest("count")
    if not counted.counters["tokens read"]:
        raise UserError(
            "The corpus is empty: no words were found in it. Check the "
            f"input path; `w2v inspect {run.store.url} dropped` shows what was set aside."
        )
    totals = counted.files(TOTALS)
    keys = run.partition_keys("vocab", totals, 1)

    def tasks(_missing: object) -> list[Sequence[object]]:
        least = _least_count(run, counted)
        return [[(file, least) for file in totals], keys]

    return Plan(keys, tasks)


def _least_count(run: Run, counted: Manifest) -> int:
    """--min-count, or the count at which --max-vocab cuts, so that no rarer word travels."""
    if not run.settings.max_vocab:
        return run.settings.min_count
    histogram = pa.concat_tables(map(run.table, counted.files(HISTOGRAM)))
    histogram = histogram.sort_by([("count", "descending")])
    reached = histogram.filter(histogram["words"].to_numpy().cumsum() >= run.settings.max_vocab)
    return max(run.settings.min_count, reached["count"][0].as_py() if reached else 0)


def _send_candidates(run: Run, task: tuple[StoredFile, int]) -> Outputs:
    totals, least = task
    yield 0, most_frequent(run.table(totals), replace(run.settings, min_count=least))


def _write_vocabulary(run: Run, key: str, candidates: pa.Table | None) -> Outputs:
    vocabulary, counters = rank(candidates, run.settings)
    writer = PartWriter(run.store, "vocab", key)
    writer.write("parquet", vocabulary.to_bytes())
    writer.count(counters)
    yield writer.part


VOCABULARY = Flow(
    "vocab",
    _plan_vocabulary,
    [Step("Keep frequent words", _send_candidates), Step("Rank", _write_vocabulary)],
)
