"""The phrases stage: one phrasebook for the corpus. Token shards stay as the segmenter cut them, so
a new phrase makes no old text new to an update. Later stages apply the phrasebook as they read."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import pyarrow as pa

from pipelines.stages.clean import TOKENS
from pipelines.stages.count import summed
from pipelines.stages.phrases.counting import (
    BATCH_TOKENS,
    LEAST_IN_CORPUS,
    MOST_NGRAMS,
    recurring_ngrams,
)
from pipelines.stages.phrases.terms import compile_phrasebook
from pipelines.stages.routing import partitions_for
from pipelines.stages.stored.flow import Flow, Outputs, Plan, Run, Step
from w2v_core.config import Settings
from w2v_core.records.corpus import load_phrasebook, load_rules
from w2v_core.records.vocabulary import COUNTS, most_frequent
from w2v_core.store.files import Store, StoredFile
from w2v_core.store.manifest import Part, PartWriter
from w2v_core.store.releases import Pointer, release
from w2v_core.text.joining import Joiner
from w2v_core.text.phrasebook import Phrasebook
from w2v_core.text.shards import TokenShard
from w2v_core.vectors.model_folder import read_rules_of


def phrases_flow(rules: StoredFile) -> Flow:
    """`rules` are those of the segment stage."""
    steps = [
        Step("Count n-grams", _count_batch),
        Step("Sum by n-gram", _send_frequent),
        Step("Choose phrases", partial(_write_phrasebook, rules)),
    ]
    return Flow("phrases", _plan, steps)


@lru_cache(maxsize=1)
def joiner_of(folder: str, phrasebook: StoredFile) -> Joiner:
    return Joiner(load_phrasebook(Store(folder), phrasebook))


def _plan(run: Run) -> Plan:
    # The last release's phrases are no part of the key. If they were, each release would make the
    # next update, with the very same text, find something new.
    segmented = run.manifest("segment")
    keys = run.keys("phrases", [[part.key for part in segmented.parts]])
    batches = list(_batches(segmented.parts))
    partitions = partitions_for(len(batches))
    tasks = (
        [(batch, partitions) for batch in batches],
        [MOST_NGRAMS // partitions] * partitions,
        [(key, segmented.counters["tokens kept"]) for key in keys],
    )
    return Plan(keys, lambda _: tasks)


def _batches(parts: Sequence[Part]) -> Iterator[list[StoredFile]]:
    batch, tokens = [], 0
    for part in parts:
        batch.append(part.files[TOKENS])
        tokens += part.counters["tokens kept"]
        if tokens >= BATCH_TOKENS or part is parts[-1]:
            yield batch
            batch, tokens = [], 0


def _count_batch(run: Run, task: tuple[list[StoredFile], int]) -> Outputs:
    files, partitions = task
    batch = TokenShard.concatenated([TokenShard.from_bytes(run.store.read(f)) for f in files])
    return recurring_ngrams(batch, partitions)


def _send_frequent(_run: Run, most: int, counts: pa.Table | None) -> Outputs:
    if counts:
        yield 0, most_frequent(summed(counts), Settings(min_count=LEAST_IN_CORPUS, max_vocab=most))


def _write_phrasebook(
    rules: StoredFile, run: Run, task: tuple[str, int], counts: pa.Table | None
) -> Outputs:
    key, tokens = task
    known = replace(load_rules(run.store, rules), phrasebook=_released_phrases(run.store))
    book = compile_phrasebook(counts or COUNTS.empty_table(), tokens, known)
    writer = PartWriter(run.store, "phrases", key)
    writer.write("json", json.dumps(book.to_json(), ensure_ascii=False).encode())
    writer.count({"phrases found": len(book.phrases), "accidents found": len(book.accidents)})
    yield writer.part


def _released_phrases(store: Store) -> Phrasebook:
    """Those of the current release, which programs may be asking for."""
    name = Pointer.load(store).current
    rules = read_rules_of(release(store, name) / "model") if name else None
    return rules.phrasebook if rules else Phrasebook()
