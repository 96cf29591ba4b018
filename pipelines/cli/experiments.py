"""w2v experiments: prints the experiment log."""

import argparse
import logging
import math

from w2v_core.errors import UserError
from w2v_core.run.experiments import Experiment, ExperimentLog, comparison
from w2v_core.store.files import Store
from w2v_core.store.run_folder import require_run_folder
from w2v_core.system.terminal import printable, printable_json

log = logging.getLogger(__name__)

LOSS = "loss"
_LOSS_SETTINGS = ("model", "hs", "window", "fixed_window", "negative", "ns_exponent", "sample")


def add_table_flags(parser: argparse.ArgumentParser, default_order: str) -> None:
    parser.add_argument(
        "--rank-by", metavar="SCORE",
        help=f"a benchmark's kind or name, stability or loss (default: {default_order})",
    )  # fmt: skip
    parser.add_argument("--json", action="store_true", help="print whole entries, as JSON Lines")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    add_table_flags(parser, "oldest first")


def main(args: argparse.Namespace) -> None:
    store = Store(args.folder)
    require_run_folder(store)
    experiments = ExperimentLog(store).all()
    if not experiments:
        raise UserError(f"Nothing has been trained in {store.url}. Run `w2v train` on it first.")
    if args.rank_by:
        names = dict.fromkeys(name for one in experiments for name in one.scores)
        experiments = ranked(experiments, score_named(args.rank_by, [*names, LOSS]))
    print_experiments(experiments, args.json)


def score_named(wanted: str, names: list[str]) -> str:
    """`pairs` or `ws353` stands for `pairs:ws353`, if for nothing else."""
    matches = [name for name in names if wanted in (name, *name.split(":", 1))]
    if len(matches) != 1:
        raise UserError(f"--rank-by {wanted} does not name one score. Use {' or '.join(names)}.")
    return matches[0]


def ranked(experiments: list[Experiment], name: str) -> list[Experiment]:
    """Best first, and last those that lack the score."""
    objectives = {tuple(one.settings[key] for key in _LOSS_SETTINGS) for one in experiments}
    if name == LOSS and len(objectives) > 1:
        log.warning(
            "These models predict different things, so a lower loss need not mean better vectors. "
            "Rank them by a benchmark, such as --pairs FILE, or by --stability."
        )

    def badness(one: Experiment) -> float:
        value, sign = (one.loss, 1) if name == LOSS else (one.score(name), -1)
        return math.inf if value is None else sign * value

    return sorted(experiments, key=badness)


def print_experiments(experiments: list[Experiment], as_json: bool) -> None:
    if as_json:
        for one in experiments:
            print(printable_json(one.to_json()))
        return
    rows = [list(map(printable, row)) for row in comparison(experiments)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
