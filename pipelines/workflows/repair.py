"""Gets a workflow past a damaged file, by building it again from the input."""

import logging
from collections.abc import Callable

from pipelines.stages.table import MANIFESTS
from w2v_core.config import Settings
from w2v_core.errors import DamagedError
from w2v_core.records.room import making_room
from w2v_core.store.files import Store
from w2v_core.store.manifest import discard_damaged

log = logging.getLogger(__name__)


def rebuilding_damage(store: Store, settings: Settings, work: Callable[[], None]) -> None:
    """Does `work`. If it meets a damaged file, clears out all such files and tries once more."""
    try:
        making_room(store, settings, work)
    except DamagedError as error:
        log.warning("%s Checking all of %s, and rebuilding what is damaged.", error, store.url)
        discard_damaged(store, MANIFESTS)
        making_room(store, settings, work)
