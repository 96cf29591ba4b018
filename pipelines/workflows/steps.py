"""The step from a prepared corpus to stored records, which several workflows take."""

from dataclasses import replace

from pipelines.stages.stored.job import Job
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.defaults import fit_defaults


def emit_records(job: Job) -> None:
    from pipelines.stages.stored.emit import emit  # loads Numba, which most commands can do without

    prepared = PreparedCorpus(job.store)
    prepared.require_prepared_with(job.settings)
    emit(replace(job, settings=fit_defaults(job.settings, prepared.vocabulary.counts)), prepared)
