"""Stored records can be drawn again, so they give way when the disk is needed for anything else."""

import errno
import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from w2v_core.config import Settings
from w2v_core.errors import DamagedError, UserError
from w2v_core.records.index import index_names
from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest

log = logging.getLogger(__name__)
Result = TypeVar("Result")

STAGE = "records"
_REMEDY = "Free some space, or use --records live, which trains on the same records unstored."


class NoRoomError(UserError):
    """The records do not fit on the disk."""


def is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def insists_on_stored(settings: Settings) -> bool:
    return settings.records == "stored" and "records" in settings.given


def making_room(store: Store, settings: Settings, work: Callable[[], Result]) -> Result:
    """Does `work`. If the disk fills, removes the records in `store` and does it again."""
    try:
        return work()
    except OSError as error:
        if not (is_full(error) and record_files(store)):
            raise
        if insists_on_stored(settings):
            raise UserError(f"{error}. {_REMEDY}") from error
    freed = discard(store)
    log.warning(
        "The disk is full, so the %s of stored records in %s are removed. Training draws the "
        "same records live.", megabytes(freed), store.url,
    )  # fmt: skip
    return work()


@contextmanager
def records_if_they_fit(store: Store, *, required: bool) -> Iterator[None]:
    """Removes the records if they do not fit, and then goes on without them unless `required`.

    Put it around the whole job that emits, since its workers must end before their files go.
    """
    try:
        yield
    except NoRoomError as error:
        if not required:
            discard(store)
            log.warning("%s Training draws the same records live, and stores none.", error)
            return
        with suppress(DamagedError):
            committed = Manifest.load(store, STAGE)
            discard(store, keep=[part.key for part in committed.parts] if committed else ())
        raise UserError(f"{error} {_REMEDY}") from error


def record_files(store: Store, but: Collection[str] = ()) -> dict[str, int]:
    """The sizes of the record files, their drafts and their receipts, except for keys in `but`."""
    sizes, kept = store.sizes(f"{STAGE}/") | store.sizes(f"manifests/{STAGE}/"), set(but)
    keys = {name: name.rpartition("/")[2].partition(".")[0] for name in sizes}
    return {n: sizes[n] for n, key in keys.items() if key.startswith("epoch") and key not in kept}


def discard(store: Store, keep: Collection[str] = ()) -> int:
    """Returns the bytes freed. Unlike committing an empty manifest, it works on a full disk."""
    files = record_files(store, but=keep)
    store.remove(*files, *([] if keep else [f"manifests/{STAGE}.json", *index_names(STAGE)]))
    return sum(files.values())


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.{0 if size >= 1e7 else 1}f} MB"
