"""--trial: the first sentences of a corpus, as a small run folder of their own."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, takewhile
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.readers import Sequences, SourceFile, Texts, plan_units, read_unit
from pipelines.stages.clean import TOKENS
from pipelines.stages.segment import read_rules
from pipelines.stages.stored.count import stored_shards
from pipelines.stages.stored.job import Job
from pipelines.stages.stored.prepare import vocabulary_flows
from pipelines.stages.stored.segment import store_rules
from pipelines.workflows.claiming import claimed
from pipelines.workflows.prepare_and_train import prepare_and_train
from pipelines.workflows.request import Request
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.store.files import Store, checksum, fingerprint
from w2v_core.store.manifest import Manifest, Part, PartWriter
from w2v_core.text.phrasebook import Phrasebook
from w2v_core.text.rules import TextRules
from w2v_core.text.shards import TokenShard
from w2v_core.text.tokenize import Tokenizer

log = logging.getLogger(__name__)

FOLDER = "trial"
SENTENCES = 10_000
PLANNED_BYTES = 256 << 20  # planning opens each large file, so it is shown only the first


def trial_settings(settings: Settings, chosen: Mapping[str, Any]) -> Settings:
    if chosen.get("epochs") not in (None, 1):
        raise UserError("--trial runs one epoch. Leave out --epochs, or --trial.")
    given = {name: getattr(settings, name) for name in settings.given}
    return Settings.of({"epochs": 1}, {"records": "live"} | given)


def run_trial(
    parent: Store,
    settings: Settings,
    prepare: Callable[[Job], None],
    beam_flags: Sequence[str] = (),
) -> Store:
    """Prepares, trains and exports in a folder under `parent`, and returns that folder."""
    store = parent / FOLDER
    with claimed(store):
        prepare_and_train(Request(store, settings, [], list(beam_flags)), prepare)
    return store


def prepare_from_input(files: Sequence[SourceFile], job: Job) -> None:
    """Reads in this process, which unlike a stage can stop in the middle of a huge gzip."""
    if job.settings.item_field or job.settings.source_field:
        raise UserError(
            "Sessions and walks exist only once the whole input is read. "
            "Run `w2v prepare` on it, then `w2v train DIR --trial`."
        )
    rules = read_rules(job.settings) if job.settings.is_raw_text else None
    _prepare(job, _read(files, job.settings, rules), rules)


def prepare_from_corpus(prepared: PreparedCorpus, job: Job) -> None:
    prepared.require_prepared_with(job.settings)
    _prepare(job, stored_shards(prepared.store), prepared.rules)


def _prepare(job: Job, shards: Iterator[TokenShard], rules: TextRules | None) -> None:
    first, wanted = [], SENTENCES
    while wanted and (shard := next(shards, None)):
        first.append(shard.head(wanted))
        wanted -= len(first[-1].sentences)
    if wanted == SENTENCES:
        raise UserError("No words were found at the start of the input. Check the input path.")
    log.info("trial: one epoch on the first %s sentences", f"{SENTENCES - wanted:,}")
    for stage, is_cut in (("segment", True), ("clean", False)):  # where a whole run has each kind
        alike = [shard for shard in first if (shard.adjoins is not None) == is_cut]
        parts = [_write(job.store, stage, TokenShard.concatenated(alike))] if alike else []
        Manifest(stage, parts, {"settings": job.settings.of_stages(stage)}).commit(job.store)
    # The phrases that a whole corpus gave are found again, as far as these sentences have them.
    stored = store_rules(job.store, replace(rules, phrasebook=Phrasebook())) if rules else None
    job.complete(*vocabulary_flows(job, ["segment", "clean"], stored))


def _write(store: Store, stage: str, shard: TokenShard) -> Part:
    data = shard.to_bytes()
    writer = PartWriter(store, stage, fingerprint(checksum(data)))
    writer.write(TOKENS, data)
    writer.count({"sentences kept": len(shard.sentences), "tokens kept": len(shard.sentences.ids)})
    return writer.part


def _read(
    files: Sequence[SourceFile], settings: Settings, rules: TextRules | None
) -> Iterator[TokenShard]:
    starts = accumulate((0 if file.skip else file.size for file in files), initial=0)
    first_files = files[: len(list(takewhile(lambda start: start < PLANNED_BYTES, starts)))]
    tokenizer, seen = Tokenizer(rules) if rules else None, set[str]()
    for unit in plan_units(first_files, settings):
        own = replace(settings, **unit.reading)
        for piece in read_unit(unit, own):
            match piece:
                case Sequences():
                    yield TokenShard.from_lists(piece.tokens)
                case Texts(texts=texts) if tokenizer and not own.pretokenized:
                    if settings.dedup != "none":
                        texts = [text for text in dict.fromkeys(texts) if text not in seen]
                        seen.update(texts)
                    yield tokenizer.cut(texts)
                case Texts(texts=lines):
                    words = pc.utf8_split_whitespace(pa.array(lines, pa.string()))
                    yield TokenShard.from_lists(words)
