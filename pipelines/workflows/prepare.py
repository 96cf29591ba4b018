"""From raw input to a vocabulary and id shards."""

from dataclasses import replace

from pipelines.readers import plan_units
from pipelines.runners.choose import open_job
from pipelines.stages.stored.held import known_units
from pipelines.stages.stored.prepare import prepare as run_stages
from pipelines.workflows.claiming import claimed
from pipelines.workflows.repair import rebuilding_damage
from pipelines.workflows.request import Request
from w2v_core.run.diagnosis.finding import announce
from w2v_core.run.diagnosis.lost_text import diagnose_losses


def prepare(request: Request) -> None:
    request, store = request.with_listed_inputs(), request.store
    # The runner comes first, so that options which it refuses leave no folder behind.
    with (
        open_job(store, request.settings, request.beam_flags, request.inputs) as job,
        claimed(store),
    ):
        request = request.with_stored_data()
        settings = request.settings

        def work() -> None:
            request.remember()
            units = plan_units(request.files, settings, known_units(job.store))
            run_stages(replace(job, settings=settings), units)

        rebuilding_damage(store, settings, work)
        announce(diagnose_losses(store))
