"""w2v emit"""

import argparse

from pipelines.cli.flags import add_settings, chosen_settings
from pipelines.workflows.emit import emit
from w2v_core.config import names_of
from w2v_core.store.files import Store


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    parser.set_defaults(beam_flags=[])
    add_settings(parser, {*names_of("emit"), "hs", "workers", "runner"} - {"records"})


def main(args: argparse.Namespace) -> None:
    emit(Store(args.folder), chosen_settings(args), args.beam_flags)
