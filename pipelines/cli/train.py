"""w2v train"""

import argparse

from pipelines.cli.evaluate import add_evaluation_flags
from pipelines.cli.flags import add_settings, chosen_settings
from pipelines.workflows.evaluation import Evaluation
from pipelines.workflows.options import SETTINGS_OF
from pipelines.workflows.scores import format_scores
from pipelines.workflows.train import train
from w2v_core.store.files import Store


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    add_evaluation_flags(parser)
    add_settings(parser, SETTINGS_OF["train"])


def main(args: argparse.Namespace) -> None:
    evaluation = Evaluation(args.benchmarks, args.stability, args.trial)
    if scores := train(Store(args.folder), chosen_settings(args), evaluation).scores:
        print(format_scores(scores))
