"""w2v prepare"""

import argparse

from pipelines.cli.flags import PREPARE, add_inputs, add_settings
from pipelines.cli.request import requested
from pipelines.readers import list_files, plan_units
from pipelines.runners.choose import open_job
from pipelines.stages.stored.prepare import prepare
from pipelines.workflows.claiming import claimed
from pipelines.workflows.steps import rebuilding_damage
from w2v_core.config import names_of
from w2v_core.run.diagnosis.finding import announce
from w2v_core.run.diagnosis.lost_text import diagnose_losses


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add_settings(parser, [*PREPARE, *names_of("emit", "train", "export")])  # kept for later stages


def main(args: argparse.Namespace) -> None:
    request = requested(args)
    store = request.store
    request = request.of_files(list_files(request.inputs, store.url))
    with (
        open_job(store, request.settings, request.beam_flags, request.inputs) as job,
        claimed(store),
    ):

        def work() -> None:
            request.remember()
            prepare(job, plan_units(request.files, job.settings))

        rebuilding_damage(store, job.settings, work)
        announce(diagnose_losses(store))
