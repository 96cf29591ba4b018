"""Which input files an update takes: those that are not still being written."""

import logging
import os
import time
from collections.abc import Sequence
from itertools import accumulate, pairwise

import psutil

from pipelines.readers import SourceFile, Unit, list_files, plan_units
from pipelines.readers.units import Part
from w2v_core.config import Settings
from w2v_core.errors import DamagedError, UserError
from w2v_core.store.files import Store

log = logging.getLogger(__name__)

UNITS = "manifests/units.json"
UNFINISHED_SUFFIXES = (".tmp", ".part", ".partial", ".crdownload", ".filepart", "._copying_")


def ready_units(store: Store, inputs: Sequence[str], settings: Settings) -> list[Unit]:
    """The work units of an update.

    A busy file that was taken in before is not a deleted one. Its units stay as they were, along
    with any small files that share them, since those cannot be read again without it.
    """
    files, busy = _settled(store, inputs, settings.settle)
    for url in sorted(busy):
        log.info("%s is still being written, and waits for the next update.", url)
    last = _last_units(store)
    kept = [unit for unit in last if busy & _urls(unit)]
    waiting = busy.union(*map(_urls, kept))
    planned = plan_units([file for file in files if file.url not in waiting], settings)
    units = kept + _regrouped(planned, last)
    place = {file.url: index for index, file in enumerate(files)}
    return sorted(units, key=lambda unit: min(place.get(url, len(place)) for url in _urls(unit)))


def remember_units(store: Store, units: Sequence[Unit]) -> None:
    store.write_json(UNITS, {"units": [unit.identity() for unit in units]})


def _regrouped(planned: list[Unit], last: list[Unit]) -> list[Unit]:
    """The same parts in the same order, in the units of last time wherever those are unchanged.

    Otherwise a small new file would join old ones in a unit, and their text would look new too.
    """
    parts = [part for unit in planned for part in unit.parts]
    ends = set(accumulate(len(unit.parts) for unit in planned))
    starting_with = {str(unit.identity()[0]): unit for unit in last}
    start = 0
    while start < len(parts):
        old = starting_with.get(str(Unit((parts[start],)).identity()[0]))
        stop = start + len(old.parts) if old else start
        if old and Unit(tuple(parts[start:stop])).identity() == old.identity():
            ends.difference_update(range(start, stop))
            ends.update((start, stop))
        else:
            stop = start + 1
        start = stop
    return [Unit(tuple(parts[a:b])) for a, b in pairwise(sorted({0, *ends}))]


def _last_units(store: Store) -> list[Unit]:
    def part(url: str, size: int, version: str, span: list[int] | None) -> Part:
        return Part(SourceFile(url, size, version, modified=0), range(*span) if span else None)

    try:
        identities = (store.read_json(UNITS) or {"units": []})["units"]
    except DamagedError as error:
        raise UserError(f"{error} Delete it, and update while no input is being written.") from None
    return [Unit(tuple(part(*fields) for fields in identity)) for identity in identities]


def _urls(unit: Unit) -> set[str]:
    return {part.file.url for part in unit.parts}


def _settled(
    store: Store, inputs: Sequence[str], seconds: float
) -> tuple[list[SourceFile], set[str]]:
    """The files, and the URLs of the busy ones. An object store shows only finished uploads."""
    files = before = list_files(inputs, store.url)
    local = [file for file in files if "://" not in file.url]
    if not local:
        return files, set()
    written = _open_for_writing()
    if (youngest := time.time() - max(file.modified for file in local)) < seconds:
        time.sleep(min(seconds - youngest, seconds))
        files = list_files(inputs, store.url)
    written_names, changed = {os.path.basename(path) for path in written}, {*files} - {*before}
    return files, {
        file.url
        for file in files
        if file in changed
        or file.url.lower().endswith(UNFINISHED_SUFFIXES)
        or (os.path.basename(file.url) in written_names and os.path.realpath(file.url) in written)
    }


def _open_for_writing() -> set[str]:
    """Catches a writer that has paused, where the system shows it. Linux does."""
    return {
        file.path
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
        if getattr(file, "mode", "r") != "r"
    }
