"""The stages from raw files to a vocabulary and id shards, in order."""

from pipelines.readers import Unit
from pipelines.stages.clean import TEXT, TOKENS, clean
from pipelines.stages.count import count, rank
from pipelines.stages.dedup.stage import deduplicate
from pipelines.stages.encode import encode
from pipelines.stages.events import sessions
from pipelines.stages.held import remember_units
from pipelines.stages.segment import read_rules, segment, store_rules
from pipelines.stages.stage import Job
from pipelines.stages.walks import random_walks
from w2v_core.errors import UserError
from w2v_core.store.files import StoredFile


def prepare(job: Job, units: list[Unit]) -> None:
    if job.settings.item_field:
        shards, rules = sessions(job, units), None
    elif job.settings.source_field:
        shards, rules = random_walks(job, units), None
    else:
        shards, rules = _tokenize(job, units)
    remember_units(job.store, units)
    totals = count(job, shards)
    if not totals.counters["tokens read"]:
        raise UserError(
            "The corpus is empty: no words were found in it. Check the "
            f"input path; `w2v inspect {job.store.url} dropped` shows what was set aside."
        )
    encode(job, shards, rank(job, totals), rules)


def _tokenize(job: Job, units: list[Unit]) -> tuple[list[StoredFile], StoredFile | None]:
    """The token shards, and the text rules if any text needed them."""
    rules = read_rules(job.settings)  # first, so that a wrong path fails before any work
    cleaned = clean(job, units, job.settings.of_stages("read", "clean"))
    texts, sequences = cleaned.files(TEXT), cleaned.files(TOKENS)
    copies = deduplicate(job, texts)
    if not texts:
        return sequences, None
    rules_file = store_rules(job.store, rules)
    return segment(job, texts, copies, rules_file).files(TOKENS) + sequences, rules_file
