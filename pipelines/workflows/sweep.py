"""Trains a model for each cell of a grid of settings, all on one prepared corpus."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

from pipelines.workflows.claiming import changing
from pipelines.workflows.evaluation import Evaluation
from w2v_core.config import flag
from w2v_core.errors import DivergedError, UserError
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.run.experiments import Experiment, ExperimentLog
from w2v_core.run.launch import train_and_export, train_here
from w2v_core.run.plan import Plan
from w2v_core.store.files import Store
from w2v_core.store.run_folder import announce, last_run, settings_for
from w2v_core.system.urls import public_values

log = logging.getLogger(__name__)

FOLDER = "sweep"
Cell = dict[str, Any]  # a value for each setting in the grid


def sweep(
    store: Store, chosen: Mapping[str, Any], cells: Sequence[Cell], evaluation: Evaluation
) -> list[Experiment]:
    common = {"records": "live", **chosen}
    if common.get("nproc", 1) != 1:
        raise UserError("A sweep trains in one process. Take nproc out of the config file.")
    with changing(store):
        announce(last_run(store)["settings"], common | cells[0])
        prepared, settings = PreparedCorpus(store), [settings_for(store, common | c) for c in cells]
        for one in settings:  # every cell is checked before any is trained
            evaluation.check(one)
        experiments = []
        for number, (cell, one) in enumerate(zip(cells, settings, strict=True), 1):
            shown = (f"{flag(k)[2:]}={v}" for k, v in public_values(cell).items())
            name = quote(",".join(shown), safe="=,")
            log.info("sweep: %d of %d, %s", number, len(cells), name)
            output = store / f"{FOLDER}/{name}"
            experiments.append(_train_cell(Plan.of(prepared, one), output, evaluation))
    return experiments


def _train_cell(plan: Plan, output: Store, evaluation: Evaluation) -> Experiment:
    """A cell that diverges does not end the sweep, and is not tried again by the next one."""
    corpus = plan.prepared.store
    divergence = partial(ExperimentLog(corpus).find, plan.key)  # logged under the plan's key
    if plan.is_trained(output) or not divergence():
        with suppress(DivergedError):
            train_and_export(plan, output, train_here)
    if not plan.is_trained(output) and (diverged := divergence()):
        log.warning("%s", diverged.findings[0].message)
        return diverged
    return evaluation.experiment(corpus, output, plan.settings)
