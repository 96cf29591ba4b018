"""w2v rollback"""

import argparse

from w2v_core.store.files import Store
from w2v_core.store.lock import locked
from w2v_core.store.releases import release, rolled_back
from w2v_core.store.run_folder import require_run_folder
from w2v_core.vectors.keyed_vectors import load_model


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument("--to", metavar="NAME", help="a release (default: the one before)")


def main(args: argparse.Namespace) -> None:
    store = Store(args.folder)
    require_run_folder(store)
    with locked(store):
        pointer = rolled_back(store, args.to)
        load_model(release(store, pointer.history[-1]) / "model")  # never point at a damaged one
        pointer.save(store)
    print(pointer.current)
