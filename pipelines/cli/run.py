"""w2v run"""

import argparse

from pipelines.cli.flags import add_inputs, add_settings
from pipelines.cli.request import Request
from pipelines.readers import SourceFile, list_files
from pipelines.runners.choose import open_job
from pipelines.stages.prepare import prepare
from pipelines.trainers import Trainers
from pipelines.workflow import emit_records, rebuilding_damage, train_and_export
from w2v_core.config import FIELDS
from w2v_core.store.run_folder import claimed, remember


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add_settings(parser, FIELDS)


def main(args: argparse.Namespace) -> None:
    request = Request.of(args)
    files = list_files(request.inputs, request.store.url)
    with claimed(request.store):
        rebuilding_damage(request.store, lambda: _run(request, files))


def _run(request: Request, files: list[SourceFile]) -> None:
    store, settings = request.store, request.settings
    with Trainers(settings.nproc) as trainers:
        with open_job(store, settings, request.beam_flags, request.inputs) as job:
            remember(store, settings, request.inputs)
            prepare(job, files)
            if settings.records == "stored":
                emit_records(job)
        train_and_export(store, store, settings, trainers)
