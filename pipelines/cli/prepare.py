"""w2v prepare"""

import argparse

from pipelines.cli.flags import add_inputs, add_settings, chosen_settings
from pipelines.workflows.options import SETTINGS_OF
from pipelines.workflows.prepare import prepare
from pipelines.workflows.request import Request
from pipelines.workflows.source import Source
from w2v_core.store.files import Store


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add_settings(parser, SETTINGS_OF["prepare"])


def main(args: argparse.Namespace) -> None:
    source, store = Source(args.inputs), Store(args.output)
    prepare(Request.of(source, store, chosen_settings(args), args.beam_flags))
