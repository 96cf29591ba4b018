"""Prepares a corpus and then trains on it, for a run, a trial and an update alike."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pipelines.stages.stored.job import Job
from pipelines.workflows.repair import rebuilding_damage
from pipelines.workflows.request import Request
from pipelines.workflows.steps import emit_records
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.room import insists_on_stored, records_if_they_fit
from w2v_core.run.launch import Train, Trainers, train_and_export
from w2v_core.run.plan import Plan


def prepare_and_train(request: Request, prepare: Callable[[Job], None]) -> None:
    """Makes the model of the request's folder, whose lock the caller holds."""

    def work() -> None:
        with ready_to_train(request, prepare) as (plan, train):
            train_and_export(plan, request.store, train)

    rebuilding_damage(request.store, request.settings, work)


@contextmanager
def ready_to_train(
    request: Request, prepare: Callable[[Job], None], **to_remember: Any
) -> Iterator[tuple[Plan, Train]]:
    """Prepares the corpus and its records. Gives the plan, and a function that trains a plan.

    The trainers are started first, so that they load while the corpus is prepared.
    """
    store, settings = request.store, request.settings
    with Trainers(settings.nproc) as trainers:
        with (
            records_if_they_fit(store, required=insists_on_stored(settings)),
            request.job(**to_remember) as job,
        ):
            prepare(job)
            if settings.records == "stored":
                emit_records(job)
        yield Plan.of(PreparedCorpus(store), settings), trainers.train
