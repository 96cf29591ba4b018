"""w2v export"""

import argparse
import logging
from typing import Any

from pipelines.cli.flags import add_settings, chosen_settings
from pipelines.workflows.claiming import changing
from pipelines.workflows.targets import require_free
from w2v_core.config import names_of
from w2v_core.records.room import making_room
from w2v_core.run.export import export
from w2v_core.run.trained import Trained
from w2v_core.store.files import Store
from w2v_core.store.releases import current_output, require_no_releases
from w2v_core.store.run_folder import announced_settings, remember, require_run_folder, settings_for
from w2v_core.vectors.formats import files_of, write_vectors
from w2v_core.vectors.keyed_vectors import KeyedVectors
from w2v_core.vectors.model_folder import read_about, read_unlocked

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument("--to", metavar="FILE", help="a .bin, .txt, .vec, .npy or .parquet file")
    add_settings(parser, names_of("export"))


def main(args: argparse.Namespace) -> None:
    store = Store(args.folder)
    require_run_folder(store)
    chosen = chosen_settings(args)
    if args.to:
        require_free(files_of(args.to), args.folder, [args.config])
        vectors = read_unlocked(store, lambda: _current_vectors(store, chosen))
        write_vectors(vectors, args.to)
        log.info("export: %s vectors in %s", f"{len(vectors):,}", args.to)
        return
    settings = announced_settings(store, chosen)
    with changing(store):
        require_no_releases(store)
        making_room(store, settings, lambda: export(store, settings))
        remember(store, settings)


def _current_vectors(store: Store, chosen: dict[str, Any]) -> KeyedVectors:
    output = current_output(store)
    # The model's own settings, since the folder's may be those of a release that was held.
    published = (read_about(output / "model") or {}).get("settings", {})
    as_published = {k: v for k, v in published.items() if k in names_of("export")}
    settings = settings_for(store, as_published | chosen)
    return Trained.load(output).keyed_vectors(settings)
