"""w2v run"""

import argparse

from pipelines.cli.flags import add_inputs, add_settings
from pipelines.cli.request import Request
from pipelines.readers import SourceFile, list_files, plan_units
from pipelines.runners.choose import open_job
from pipelines.stages.prepare import prepare
from pipelines.trainers import Trainers
from pipelines.workflow import emit_records, rebuilding_damage
from w2v_core.config import FIELDS, names_of
from w2v_core.plan import Plan
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.store.releases import require_no_releases
from w2v_core.store.run_folder import claimed, remember


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add_settings(parser, FIELDS.keys() - names_of("release"))


def main(args: argparse.Namespace) -> None:
    request = Request.of(args)
    files = list_files(request.inputs, request.store.url)
    with claimed(request.store):
        require_no_releases(request.store)
        rebuilding_damage(request.store, lambda: _run(request, files))


def _run(request: Request, files: list[SourceFile]) -> None:
    store, settings = request.store, request.settings
    with Trainers(settings.nproc) as trainers:
        with open_job(store, settings, request.beam_flags, request.inputs) as job:
            remember(store, settings, request.inputs)
            prepare(job, plan_units(files, settings))
            if settings.records == "stored":
                emit_records(job)
        trainers.carry_out(Plan.of(PreparedCorpus(store), settings), store)
