"""The last stage: from trained tables to the model folder."""

import logging
from contextlib import suppress

from w2v_core.config import Settings
from w2v_core.errors import DamagedError
from w2v_core.run.trained import Trained, committed, rules_of
from w2v_core.store.files import Store, fingerprint
from w2v_core.system.urls import public_values
from w2v_core.vectors.model_folder import is_half_saved, read_about, save_model

log = logging.getLogger(__name__)


def plan_export(store: Store, settings: Settings) -> tuple[Settings, str]:
    """The settings with the defaults that suit what was trained, and the model's fingerprint."""
    manifest = committed(store)
    settings = settings.exporting(raw_text=rules_of(store, manifest) is not None)
    tables = [file.checksum for file in manifest.files()]
    return settings, fingerprint(tables, settings.of_stages("export"))


def export(store: Store, settings: Settings, trained: Trained | None = None) -> None:
    """Writes `store`/model, unless it is up to date. `trained` saves reading the tables back."""
    settings, key = plan_export(store, settings)
    with suppress(DamagedError):
        about = {} if is_half_saved(store / "model") else read_about(store / "model") or {}
        saved = about.get("settings", {})
        # A model gets shipped, so one that was saved with a secret in it is written again.
        if about.get("fingerprint") == key and saved == public_values(saved):
            log.info("export: up to date")
            return
    trained = trained or Trained.load(store)
    vectors = trained.keyed_vectors(settings)
    about = {
        "fingerprint": key,
        "settings": public_values(trained.settings) | settings.of_stages("export"),
    }
    save_model(store / "model", vectors, about)
    log.info(
        "export: %s vectors of size %d (%s) in %s/model",
        f"{len(vectors):,}",
        vectors.vector_size,
        settings.vectors + ", with subwords" * settings.subwords,
        store.url,
    )
