"""w2v sweep: trains every combination of a grid on one prepared corpus, and ranks them."""

import argparse
import itertools
import logging
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

from pipelines.cli.experiments import LOSS, add_table_flags, print_experiments, ranked, score_named
from pipelines.cli.flags import TRAIN, absolute, add_settings, chosen_settings
from pipelines.cli.judging import Judging, add_judging_flags
from pipelines.stages.table import CORPUS_SETTINGS
from pipelines.workflows.claiming import changing
from w2v_core.config import FIELDS, flag, names_of
from w2v_core.errors import DivergedError, UserError
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.run.experiments import Experiment, ExperimentLog
from w2v_core.run.launch import carry_out, train_here
from w2v_core.run.plan import Plan
from w2v_core.store.files import Store
from w2v_core.store.run_folder import announce, last_run, settings_for
from w2v_core.system.urls import public_values

log = logging.getLogger(__name__)

FOLDER = "sweep"
Cell = dict[str, Any]  # a value for each setting in the grid


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument(
        "--grid", action="append", required=True, metavar="NAME=A,B",
        help="values to try for a setting; give it once for each setting",
    )  # fmt: skip
    add_table_flags(parser, "the first benchmark")
    add_judging_flags(parser, trial=False)
    add_settings(parser, set(TRAIN) - {"nproc", "records"})


def main(args: argparse.Namespace) -> None:
    store, common = Store(args.folder), {"records": "live"} | chosen_settings(args)
    if common.get("nproc", 1) != 1:
        raise UserError("A sweep trains in one process. Take nproc out of the config file.")
    cells = _cells(args.grid)
    if twice := next((name for name in cells[0] if name in vars(args)), None):
        raise UserError(f"{flag(twice)} is also in the grid. Give it in one place.")
    with changing(store):
        announce(last_run(store)["settings"], common | cells[0])
        # Every cell is checked before any is trained.
        prepared, settings = PreparedCorpus(store), [settings_for(store, common | c) for c in cells]
        judging, *_ = (Judging.of(args, one) for one in settings)
        names = [*judging.score_names, LOSS]
        rank_by = score_named(args.rank_by or names[0], names)
        experiments = []
        for number, (cell, one) in enumerate(zip(cells, settings, strict=True), 1):
            shown = (f"{flag(k)[2:]}={v}" for k, v in public_values(cell).items())
            name = quote(",".join(shown), safe="=,")
            log.info("sweep: %d of %d, %s", number, len(cells), name)
            experiments.append(_try(Plan.of(prepared, one), store / f"{FOLDER}/{name}", judging))
    print_experiments(ranked(experiments, rank_by), args.json)


def _try(plan: Plan, output: Store, judging: Judging) -> Experiment:
    corpus = plan.prepared.store
    divergence = partial(ExperimentLog(corpus).find, plan.key)  # logged under the plan's key
    if plan.is_trained(output) or not divergence():
        with suppress(DivergedError):
            carry_out(plan, output, train_here)
    if not plan.is_trained(output) and (diverged := divergence()):
        log.warning("%s", diverged.findings[0].message)
        return diverged
    return judging.judge(corpus, output, plan.settings)


def _cells(grid: list[str]) -> list[Cell]:
    axes = dict(map(_axis, grid))
    if len(axes) < len(grid):
        raise UserError("--grid names a setting twice. List all its values at once: NAME=A,B.")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _axis(text: str) -> tuple[str, list[Any]]:
    name, _, listed = text.partition("=")
    name, values = name.strip().replace("-", "_"), [value.strip() for value in listed.split(",")]
    if not all(values):
        raise UserError(f"--grid {text} lacks a value. Write it like window=2,5.")
    if name in CORPUS_SETTINGS:
        raise UserError(
            f"{flag(name)} changes the prepared corpus, which all of a sweep's models share. "
            "Run `w2v prepare` into a folder for each value, and sweep each folder."
        )
    if name in (*names_of("run"), "records"):
        raise UserError(f"{flag(name)} says how to run, not what to learn. Take it out of --grid.")
    return name, list(dict.fromkeys(_value(name, value) for value in values))


def _value(name: str, text: str) -> Any:
    """Text of the wrong type, or for no known setting, stays as it is for `Settings` to refuse."""
    kind: type = type(FIELDS[name].default) if name in FIELDS else str
    if kind is bool:
        return {"true": True, "false": False}.get(text.lower(), text)
    with suppress(ValueError):
        return absolute(text) if name == "init_from" else kind(text)
    return text
