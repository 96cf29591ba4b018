"""From trained tables to the model folder, or to a vector file."""

import logging
from collections.abc import Mapping
from typing import Any

from pipelines.workflows.claiming import changing
from pipelines.workflows.targets import require_free
from w2v_core.config import names_of
from w2v_core.records.room import making_room
from w2v_core.run.export import export, plan_export
from w2v_core.run.trained import Trained
from w2v_core.store.files import Store
from w2v_core.store.releases import current_output, require_no_releases
from w2v_core.store.run_folder import announced_settings, remember, require_run_folder, settings_for
from w2v_core.vectors.formats import files_of, write_vectors
from w2v_core.vectors.keyed_vectors import KeyedVectors, load_model
from w2v_core.vectors.model_folder import read_about, read_unlocked

log = logging.getLogger(__name__)


def export_model(store: Store, chosen: Mapping[str, Any]) -> None:
    require_run_folder(store)
    settings = announced_settings(store, chosen)
    with changing(store):
        require_no_releases(store)
        making_room(store, settings, lambda: export(store, settings))
        remember(store, settings)


def export_file(folder: str, url: str, chosen: Mapping[str, Any], config: str | None) -> None:
    """Takes no lock, so it works during an update. `config` is a file not to write over."""
    store = Store(folder)
    require_run_folder(store)
    require_free(files_of(url), folder, [config])
    vectors = read_unlocked(store, lambda: current_vectors(store, chosen))
    write_vectors(vectors, url)
    log.info("export: %s vectors in %s", f"{len(vectors):,}", url)


def current_vectors(store: Store, chosen: Mapping[str, Any]) -> KeyedVectors:
    output = current_output(store)
    # The model's own settings, since the folder's may be those of a release that was held.
    about = read_about(output / "model") or {}
    as_published = {k: v for k, v in about.get("settings", {}).items() if k in names_of("export")}
    if "vectors" in chosen:  # another table brings its own default
        as_published.pop("subwords", None)
    settings, key = plan_export(output, settings_for(store, {**as_published, **chosen}))
    if about.get("fingerprint") == key:
        return load_model(output / "model")
    return Trained.load(output).keyed_vectors(settings)
