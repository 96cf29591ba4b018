"""The stages from raw files to a vocabulary and id shards, in order."""

import logging
from collections.abc import Sequence

from pipelines.readers import Unit
from pipelines.stages.segment import read_rules
from pipelines.stages.stored.clean import clean_flow
from pipelines.stages.stored.count import VOCABULARY, count_flow
from pipelines.stages.stored.dedup import DEDUP, SIGNATURES
from pipelines.stages.stored.encode import encode_flow
from pipelines.stages.stored.flow import Flow
from pipelines.stages.stored.held import remember_units
from pipelines.stages.stored.job import Job
from pipelines.stages.stored.phrases import phrases_flow
from pipelines.stages.stored.segment import segment_flow, store_rules
from pipelines.stages.stored.sequences import GRAPH, WALKS, sessions_flow
from pipelines.stages.table import PREPARE_STAGES
from w2v_core.store.files import StoredFile
from w2v_core.store.manifest import Manifest, discard_stage

log = logging.getLogger(__name__)

NOTES_SHOWN = 10


def prepare(job: Job, units: list[Unit]) -> None:
    settings, rules, tokenizing = job.settings, None, list[Flow]()
    if settings.item_field:
        tokenizing = [sessions_flow(settings)]
    elif settings.source_field:
        tokenizing = [GRAPH, WALKS]
    elif settings.is_raw_text:
        rules = store_rules(job.store, read_rules(settings))
        tokenizing = [SIGNATURES, DEDUP, segment_flow(rules)]
    sources = [flow.name for flow in tokenizing[-1:]]
    flows = [clean_flow(units), *tokenizing, *vocabulary_flows(job, [*sources, "clean"], rules)]

    def committed(manifest: Manifest) -> None:
        if manifest.stage == "clean":
            remember_units(job.store, units)
            _log_notes(manifest)

    job.complete(*flows, committed=committed)
    for stage in set(PREPARE_STAGES) - {flow.name for flow in flows}:
        discard_stage(job.store, stage)  # left from another kind of input


def vocabulary_flows(job: Job, sources: Sequence[str], rules: StoredFile | None) -> list[Flow]:
    """From the token shards of the stages `sources` to id shards."""
    finding = [phrases_flow(rules)] if rules and job.settings.phrases else []
    return [*finding, count_flow(sources), VOCABULARY, encode_flow(rules)]


def _log_notes(cleaned: Manifest) -> None:
    notes = list(dict.fromkeys(note for part in cleaned.parts for note in part.notes))
    for note in notes[:NOTES_SHOWN]:
        log.info("%s", note)
    if len(notes) > NOTES_SHOWN:
        log.info("%d more such notes are in manifests/clean.json", len(notes) - NOTES_SHOWN)
