"""w2v sweep: trains every combination of a grid on one prepared corpus, and ranks them."""

import argparse
import itertools
from contextlib import suppress
from typing import Any

from pipelines.cli.evaluate import add_evaluation_flags
from pipelines.cli.experiments import LOSS, add_table_flags, print_experiments, ranked, score_named
from pipelines.cli.flags import add_settings, chosen_settings
from pipelines.stages.table import CORPUS_SETTINGS
from pipelines.workflows.evaluation import Evaluation
from pipelines.workflows.options import SETTINGS_OF, absolute
from pipelines.workflows.sweep import Cell, sweep
from w2v_core.config import FIELDS, flag, names_of
from w2v_core.errors import UserError
from w2v_core.store.files import Store


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument(
        "--grid", action="append", required=True, metavar="NAME=A,B",
        help="values to try for a setting; give it once for each setting",
    )  # fmt: skip
    add_table_flags(parser, "the first benchmark")
    add_evaluation_flags(parser, trial=False)
    add_settings(parser, {*SETTINGS_OF["train"]} - {"nproc", "records"})


def main(args: argparse.Namespace) -> None:
    cells, evaluation = _cells(args.grid), Evaluation(args.benchmarks, args.stability)
    if twice := next((name for name in cells[0] if name in vars(args)), None):
        raise UserError(f"{flag(twice)} is also in the grid. Give it in one place.")
    names = [*evaluation.score_names, LOSS]
    rank_by = score_named(args.rank_by or names[0], names)
    experiments = sweep(Store(args.folder), chosen_settings(args), cells, evaluation)
    print_experiments(ranked(experiments, rank_by), args.json)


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
