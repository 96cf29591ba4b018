"""w2v export"""

import argparse
import logging

from pipelines.cli.flags import add_settings, chosen_settings
from w2v_core.config import names_of
from w2v_core.export import export
from w2v_core.store.files import Store
from w2v_core.store.releases import current_output, require_no_releases
from w2v_core.store.run_folder import (
    announced_settings,
    changing,
    remember,
    require_run_folder,
    settings_for,
)
from w2v_core.trained import Trained
from w2v_core.vectors.formats import write_vectors
from w2v_core.vectors.model_folder import read_about

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument("--to", metavar="FILE", help="a .bin, .txt, .vec, .npy or .parquet file")
    add_settings(parser, names_of("export"))


def main(args: argparse.Namespace) -> None:
    store = Store(args.folder)
    require_run_folder(store)
    chosen, output = chosen_settings(args), current_output(store)
    if args.to:
        # The model's own settings, since the folder's may be those of a release that was held.
        published = (read_about(output / "model") or {}).get("settings", {})
        as_published = {k: v for k, v in published.items() if k in names_of("export")}
        settings = settings_for(store, as_published | chosen)
        vectors = Trained.load(output).keyed_vectors(settings)
        write_vectors(vectors, args.to)
        log.info("export: %s vectors in %s", f"{len(vectors):,}", args.to)
        return
    settings = announced_settings(store, chosen)
    with changing(store):
        require_no_releases(store)
        export(store, settings)
        remember(store, settings)
