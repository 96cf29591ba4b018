"""Takes a run folder for the length of a command, and leaves it as it was if the command fails."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from pipelines.stages.table import MANIFESTS
from pipelines.workflows.options import absolute
from pipelines.workflows.stored_data import removing_unused_data
from w2v_core.config import Settings
from w2v_core.errors import DamagedError, ExitedError, HeldReleaseError, StoppedError, UserError
from w2v_core.store.files import Store
from w2v_core.store.lock import locked
from w2v_core.store.manifest import discard_damaged
from w2v_core.store.run_folder import (
    FILE_SETTINGS,
    MARKER,
    is_run_folder,
    last_run,
    remember,
    require_ours_or_empty,
    require_settings,
    write_marker,
)

log = logging.getLogger(__name__)


@contextmanager
def claimed(store: Store) -> Iterator[None]:
    """Makes the folder ours, unless it holds other people's files, and keeps other commands out."""
    require_ours_or_empty(store)
    with locked(store):
        if not store.fs.exists(store.path(MARKER)):
            if is_run_folder(store):
                log.warning("%s/%s is missing, so no setting is remembered.", store.url, MARKER)
            remember(store, Settings.of({}))
        with removing_unused_data(store), _forgetting_failures(store):
            yield


@contextmanager
def changing(store: Store) -> Iterator[None]:
    """Locks a run folder for a command that lacks the input files, and so cannot rebuild any."""
    require_settings(store)
    with locked(store), _forgetting_failures(store):
        try:
            yield
        except DamagedError as error:
            discard_damaged(store, MANIFESTS)
            rerun = (
                f"`w2v run -o {store.url}`"
                if last_run(store)["inputs"]
                else "Running its pipeline again"
            )
            raise UserError(f"{error} {rerun} rebuilds what is lost.") from error


def note_files(folder: str, arguments: Mapping[str, Any]) -> None:
    """Tells the folder of files that no setting names, so that no export is written over one."""
    urls = [arguments["config"], *(url for _, url in arguments.get("benchmarks", ()))]
    if arguments.get("trial"):  # which leaves the folder's inputs as they were
        urls += arguments.get("inputs", ())
    if any(urls):
        from pipelines.workflows.targets import note_given  # loads the vector formats

        note_given(Store(folder), map(absolute, filter(None, urls)))


@contextmanager
def _forgetting_failures(store: Store) -> Iterator[None]:
    """What made a command fail must not fail the next one, which leaves it out."""
    run, files = last_run(store), None
    with suppress(DamagedError):
        files = store.read_json(FILE_SETTINGS)
    try:
        yield
    except Exception as error:
        if _is_failure(error):
            with suppress(Exception):  # the storage may be what failed, and `error` says how
                write_marker(store, run)
                if files:
                    store.write_json(FILE_SETTINGS, files)
                else:
                    store.remove(FILE_SETTINGS)
        raise


def _is_failure(error: Exception) -> bool:
    """A stopped command is to be resumed, and one whose release is held has done its work."""
    if isinstance(error, ExitedError):
        return error.status < 128
    return not isinstance(error, StoppedError | HeldReleaseError | BrokenPipeError)
