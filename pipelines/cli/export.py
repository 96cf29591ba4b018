"""w2v export"""

import argparse

from pipelines.cli.flags import add_settings, chosen_settings
from pipelines.workflows.export import export_file, export_model
from w2v_core.config import names_of
from w2v_core.store.files import Store


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument("--to", metavar="FILE", help="a .bin, .txt, .vec, .npy or .parquet file")
    add_settings(parser, names_of("export"))


def main(args: argparse.Namespace) -> None:
    if args.to:
        export_file(args.folder, args.to, chosen_settings(args), args.config)
    else:
        export_model(Store(args.folder), chosen_settings(args))
