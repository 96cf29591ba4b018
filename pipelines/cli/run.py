"""w2v run"""

import argparse

from pipelines.cli.evaluate import add_evaluation_flags
from pipelines.cli.flags import add_inputs, add_settings, chosen_settings
from pipelines.workflows.evaluation import Evaluation
from pipelines.workflows.options import SETTINGS_OF
from pipelines.workflows.request import Request
from pipelines.workflows.run import run
from pipelines.workflows.scores import format_scores
from pipelines.workflows.source import Source
from w2v_core.store.files import Store


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add_evaluation_flags(parser)
    add_settings(parser, SETTINGS_OF["run"])


def main(args: argparse.Namespace) -> None:
    source, store = Source(args.inputs), Store(args.output)
    request = Request.of(source, store, chosen_settings(args), args.beam_flags)
    if scores := run(request, Evaluation(args.benchmarks, args.stability, args.trial)).scores:
        print(format_scores(scores))
