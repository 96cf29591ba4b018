"""w2v run"""

import argparse
from functools import partial

from pipelines.cli.flags import add_inputs, add_settings
from pipelines.cli.judging import Judging, add_judging_flags
from pipelines.cli.request import requested
from pipelines.readers import list_files, plan_units
from pipelines.stages.stored.prepare import prepare
from pipelines.workflows.claiming import claimed
from pipelines.workflows.request import Request
from pipelines.workflows.steps import emit_records, rebuilding_damage
from pipelines.workflows.trial import prepare_from_input, run_trial, trial_settings
from w2v_core.config import FIELDS, names_of
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.room import insists_on_stored, records_if_they_fit
from w2v_core.run.launch import Trainers, carry_out
from w2v_core.run.plan import Plan
from w2v_core.store.releases import require_no_releases


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add_judging_flags(parser)
    add_settings(parser, FIELDS.keys() - names_of("release"))


def main(args: argparse.Namespace) -> None:
    request = requested(args)
    request = request.of_files(list_files(request.inputs, request.store.url))
    store, settings = request.store, request.settings
    judging = Judging.of(args, settings)
    with claimed(store):
        if args.trial:
            settings = trial_settings(settings, request.chosen)
            from_input = partial(prepare_from_input, request.files)
            store = run_trial(store, settings, from_input, args.beam_flags)
        else:
            require_no_releases(store)
            rebuilding_damage(store, settings, lambda: _run(request))
        judging.judge_and_print(store, settings)


def _run(request: Request) -> None:
    store, settings = request.store, request.settings
    with Trainers(settings.nproc) as trainers:
        with records_if_they_fit(store, required=insists_on_stored(settings)), request.job() as job:
            prepare(job, plan_units(request.files, settings))
            if settings.records == "stored":
                emit_records(job)
        carry_out(Plan.of(PreparedCorpus(store), settings), store, trainers.train)
