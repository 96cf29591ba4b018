"""w2v train, alone or as one of torchrun's ranks. Only --trial imports Beam."""

import argparse
import os
from contextlib import nullcontext
from functools import partial

from pipelines.cli.flags import TRAIN, add_settings, chosen_settings
from pipelines.cli.judging import Judging, add_judging_flags
from pipelines.workflows.claiming import changing
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.room import making_room
from w2v_core.run.launch import carry_out, train_here, train_in_ranks
from w2v_core.run.plan import Plan
from w2v_core.store.files import Store
from w2v_core.store.releases import require_no_releases
from w2v_core.store.run_folder import announced_settings, remember


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    add_judging_flags(parser)
    add_settings(parser, TRAIN)


def main(args: argparse.Namespace) -> None:
    store, leads = Store(args.folder), os.environ.get("RANK", "0") == "0"
    if args.trial and "WORLD_SIZE" in os.environ:
        raise UserError("--trial starts its own processes. Run it without torchrun.")
    with changing(store) if leads else nullcontext():
        settings = announced_settings(store, chosen_settings(args))
        if settings.nproc > 1 and "WORLD_SIZE" in os.environ:
            raise UserError("torchrun has started the processes already. Leave out --nproc.")
        judging = Judging.of(args, settings)
        if args.trial:
            from pipelines.workflows import trial

            settings = trial.trial_settings(settings, chosen_settings(args))
            prepare = partial(trial.prepare_from_corpus, PreparedCorpus(store))
            store = trial.run_trial(store, settings, prepare)
        else:
            making_room(store, settings, partial(_train, store, settings, leads))
        if leads:
            judging.judge_and_print(store, settings)


def _train(store: Store, settings: Settings, leads: bool) -> None:
    require_no_releases(store)
    plan = Plan.of(PreparedCorpus(store), settings)
    if leads:
        remember(store, settings)
    carry_out(plan, store, train_in_ranks if settings.nproc > 1 else train_here, leads=leads)
