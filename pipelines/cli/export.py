"""w2v export"""

import argparse

from pipelines.cli.flags import add_settings, chosen_settings
from w2v_core.config import names_of
from w2v_core.export import export
from w2v_core.store.files import Store
from w2v_core.store.releases import current_output, require_no_releases
from w2v_core.store.run_folder import changing, remember, require_run_folder, settings_for
from w2v_core.trained import Trained
from w2v_core.vectors.formats import write_vectors


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument("--to", metavar="FILE", help="a .bin, .txt, .vec, .npy or .parquet file")
    add_settings(parser, names_of("export"))


def main(args: argparse.Namespace) -> None:
    store = Store(args.folder)
    require_run_folder(store)
    settings = settings_for(store, chosen_settings(args))
    if args.to:
        write_vectors(Trained.load(current_output(store)).keyed_vectors(settings), args.to)
        return
    with changing(store):
        require_no_releases(store)
        export(store, settings)
        remember(store, settings)
