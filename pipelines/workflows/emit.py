"""From a prepared folder to stored records."""

from collections.abc import Mapping, Sequence
from typing import Any

from pipelines.runners.choose import open_job
from pipelines.workflows.claiming import changing
from pipelines.workflows.steps import emit_records
from w2v_core.records.room import records_if_they_fit
from w2v_core.store.files import Store
from w2v_core.store.run_folder import announced_settings, remember


def emit(store: Store, chosen: Mapping[str, Any], beam_flags: Sequence[str]) -> None:
    with changing(store), records_if_they_fit(store, required=True):
        settings = announced_settings(store, chosen)
        with open_job(store, settings, beam_flags) as job:
            remember(store, settings)
            emit_records(job)
