"""The output folder: whose it is, and what it was last run with."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from w2v_core.config import Settings
from w2v_core.errors import MISTAKE, DamagedError, ExitedError, UserError
from w2v_core.store.files import Store
from w2v_core.store.lock import locked
from w2v_core.store.manifest import discard_damaged

log = logging.getLogger(__name__)

MARKER = "w2v.json"
STAGES = (
    "clean",
    "signatures",
    "dedup",
    "segment",
    "graph",
    "count",
    "vocab",
    "ids",
    "records",
    "train",
)
_REPEAT = "repeat `w2v run` or `w2v update` with all its flags; finished stages are kept."


def last_run(store: Store) -> dict[str, Any]:
    """The inputs and chosen settings of the last run. Both are empty for a new folder."""
    try:
        return store.read_json(MARKER) or {"inputs": [], "settings": {}}
    except DamagedError as error:
        raise UserError(f"{error} It holds the settings. Delete it, and {_REPEAT}") from error


def settings_for(store: Store, chosen: Mapping[str, Any]) -> Settings:
    return Settings.of(chosen, last_run(store)["settings"])


def remember(store: Store, settings: Settings, inputs: Sequence[str] | None = None) -> None:
    inputs = last_run(store)["inputs"] if inputs is None else list(inputs)
    store.write_json(MARKER, {"inputs": inputs, "settings": settings.to_remember()}, durable=True)


def is_run_folder(store: Store) -> bool:
    return any(store.fs.exists(store.path(name)) for name in (MARKER, "manifests/ids.json"))


def require_run_folder(store: Store) -> None:
    if not is_run_folder(store):
        raise UserError(f"{store.url} is not a w2v folder. Make one with `w2v run INPUT -o DIR`.")


def require_settings(store: Store) -> None:
    """Where they are lost, defaults would quietly take their place."""
    require_run_folder(store)
    if not store.fs.exists(store.path(MARKER)):
        raise UserError(f"{store.url}/{MARKER} is missing. It held the settings, so {_REPEAT}")


@contextmanager
def claimed(store: Store) -> Iterator[None]:
    """Makes the folder ours, unless it holds other people's files, and keeps other commands out."""
    if not is_run_folder(store):
        if store.fs.isfile(store.root):
            raise UserError(f"{store.url} is a file. Give -o a new or empty folder.")
        names = (name for name in store.sizes() if not name.startswith((MARKER, ".")))
        if foreign := next(names, None):
            raise UserError(
                f"{store.url} holds files that w2v did not write, such as {foreign}. "
                "Give -o a new or empty folder."
            )
    with locked(store):
        if not store.fs.exists(store.path(MARKER)):
            if is_run_folder(store):
                log.warning("%s/%s is missing, so no setting is remembered.", store.url, MARKER)
            remember(store, Settings.of({}), [])
        with _forgetting_mistakes(store):
            yield


@contextmanager
def changing(store: Store) -> Iterator[None]:
    """Locks a run folder for a command that lacks the input files, and so cannot rebuild any."""
    require_settings(store)
    with locked(store), _forgetting_mistakes(store):
        try:
            yield
        except DamagedError as error:
            discard_damaged(store, STAGES)
            raise UserError(f"{error} `w2v run -o {store.url}` rebuilds what is lost.") from error


@contextmanager
def _forgetting_mistakes(store: Store) -> Iterator[None]:
    """A setting that made a command fail must not fail the next one, which leaves it out."""
    before = last_run(store)["settings"]
    try:
        yield
    except (UserError, ExitedError) as error:
        if isinstance(error, UserError) or error.status == MISTAKE:
            store.write_json(MARKER, last_run(store) | {"settings": before}, durable=True)
        raise
