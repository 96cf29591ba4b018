"""w2v update"""

import argparse

from pipelines.cli.evaluate import add_benchmark_flags
from pipelines.cli.flags import add_inputs, add_settings, chosen_settings
from pipelines.workflows.options import SETTINGS_OF
from pipelines.workflows.source import Source
from pipelines.workflows.update import Updater
from w2v_core.errors import UserError
from w2v_core.evaluate.benchmarks import KINDS
from w2v_core.store.files import Store

POLL_SECONDS = 10.0


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    parser.add_argument("--full", action="store_true", help="train from scratch, then align")
    parser.add_argument(
        "--watch", nargs="?", type=float, const=POLL_SECONDS, metavar="SECONDS",
        help=f"keep updating, and look for changes this often (default: {POLL_SECONDS:g})",
    )  # fmt: skip
    add_settings(parser, SETTINGS_OF["update"], also_remembered=list(KINDS))
    add_benchmark_flags(parser)


def main(args: argparse.Namespace) -> None:
    if args.watch is not None and not args.watch > 0:
        raise UserError(f"--watch must be above 0 seconds, not {args.watch:g}.")
    updater = Updater.of(
        Source(args.inputs), Store(args.output), chosen_settings(args), args.beam_flags,
        benchmarks=args.benchmarks, reset=args.reset, full=args.full,
    )  # fmt: skip
    if args.watch is None:
        updater.update()
    else:
        updater.watch(args.watch)
