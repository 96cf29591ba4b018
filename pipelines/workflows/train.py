"""From a prepared folder to a model, alone or as one of torchrun's ranks."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any

from pipelines.workflows.claiming import changing
from pipelines.workflows.evaluation import Evaluation, Result
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.room import making_room
from w2v_core.run.launch import train_and_export, train_here, train_in_ranks
from w2v_core.run.plan import Plan
from w2v_core.store.files import Store
from w2v_core.store.releases import require_no_releases
from w2v_core.store.run_folder import announced_settings, remember


def train(store: Store, chosen: Mapping[str, Any], evaluation: Evaluation) -> Result:
    """Only rank 0 locks the folder, writes to it and has scores."""
    is_main, has_launcher = os.environ.get("RANK", "0") == "0", "WORLD_SIZE" in os.environ
    if evaluation.trial and has_launcher:
        raise UserError("--trial starts its own processes. Run it without torchrun.")
    with changing(store) if is_main else nullcontext():
        settings = announced_settings(store, chosen)
        if settings.nproc > 1 and has_launcher:
            raise UserError("torchrun has started the processes already. Leave out --nproc.")
        evaluation.check(settings)
        if evaluation.trial:
            from pipelines.workflows import trial  # loads the stages, which training does without

            settings = trial.trial_settings(settings, chosen)
            prepare = partial(trial.prepare_from_corpus, PreparedCorpus(store))
            store = trial.run_trial(store, settings, prepare)
        else:
            making_room(store, settings, partial(_train, store, settings, is_main))
        return evaluation.result(store, settings) if is_main else Result(store, {})


def _train(store: Store, settings: Settings, is_main: bool) -> None:
    require_no_releases(store)
    plan = Plan.of(PreparedCorpus(store), settings)
    if is_main:
        remember(store, settings)
    trainer = train_in_ranks if settings.nproc > 1 else train_here
    train_and_export(plan, store, trainer, is_main=is_main)
