"""Which input files an update takes: those that are not still being written."""

import logging
import os
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, pairwise

import psutil

from pipelines.readers import SourceFile, Unit, list_files
from pipelines.readers.units import Part
from pipelines.stages.stored.held import last_units
from w2v_core.store.files import Store

log = logging.getLogger(__name__)

UNFINISHED_SUFFIXES = (".tmp", ".part", ".partial", ".crdownload", ".filepart", "._copying_")


def ready_files(store: Store, inputs: Sequence[str], settle: float) -> list[SourceFile]:
    """The files of an update. One that is still being written keeps its text of last time."""
    files, busy = _settled(store, inputs, settle)
    taken: dict[str, list[Part]] = {url: [] for url in busy}
    for unit in last_units(store) if busy else ():
        for part in unit.parts:
            if part.file.url in busy:
                taken[part.file.url].append(part)
    sizes = {file.inode: file.size for file in files if file.is_local and file.url not in busy}

    def held(file: SourceFile) -> list[SourceFile]:
        log.info("%s is still being written, and waits for the next update.", file.url)
        if not (parts := taken[file.url]):
            return []
        old, spans = parts[0].file, tuple(part.span for part in parts)
        if sizes.get(old.inode, -1) >= old.size:  # a rotated log: that text is in another file now
            return []
        return [
            replace(file, size=old.size, version=old.version, modified=0, seal=None, held=spans)
        ]

    return [ready for file in files for ready in (held(file) if file.url in busy else [file])]


def regrouped(planned: Sequence[Unit], last: Sequence[Unit]) -> list[Unit]:
    """The same parts in the same order, in the units of last time wherever those are still whole.

    Otherwise a small new file would join old ones in a unit, and their text would look new too.
    Versions are not compared, since a file that was only touched or copied has its old text.
    """
    parts = [part for unit in planned for part in unit.parts]
    ends = set(accumulate(len(unit.parts) for unit in planned))
    starting_with = {_outline(unit.parts[0]): unit.parts for unit in last}
    start = 0
    while start < len(parts):
        old = starting_with.get(_outline(parts[start]), ())
        stop = start + len(old)
        is_whole = [*map(_outline, parts[start:stop])] == [*map(_outline, old)]
        if is_whole and len({part.file.reading for part in parts[start:stop]}) == 1:
            ends.difference_update(range(start, stop))
            ends.update((start, stop))
        else:
            stop = start + 1
        start = stop
    return [Unit(tuple(parts[a:b])) for a, b in pairwise(sorted({0, *ends}))]


def _outline(part: Part) -> tuple[str, int, range | None]:
    return part.file.url, part.file.size, part.span


def _settled(
    store: Store, inputs: Sequence[str], seconds: float
) -> tuple[list[SourceFile], set[str]]:
    """The files, and the URLs of the busy ones. An object store shows only finished uploads."""
    files = before = list_files(inputs, store.url)
    local = [file for file in files if file.is_local]
    if not local:
        return files, set()
    written = _open_for_writing()
    if (youngest := time.time() - max(file.modified for file in local)) < seconds:
        time.sleep(min(seconds - youngest, seconds))
        files = list_files(inputs, store.url)
    changed = {*files} - {*before}

    def is_busy(file: SourceFile) -> bool:
        if file.url.lower().endswith(UNFINISHED_SUFFIXES):
            return True
        return file.is_local and (file in changed or _is_among(file, written.get(file.inode, [])))

    return files, {file.url for file in files if not file.skip and is_busy(file)}


def _open_for_writing() -> dict[str, list[os.stat_result]]:
    """The files that any process has open for writing, by inode.

    A writer that has paused changes no timestamp, so only this shows it. Linux reports the mode
    in which a file is open; on a system that does not, nothing is found.
    """
    found = defaultdict(list)
    for process in psutil.process_iter(["open_files"]):
        for file in process.info["open_files"] or ():
            if getattr(file, "mode", "r") != "r":
                with suppress(OSError):
                    stat = os.stat(file.path)
                    found[str(stat.st_ino)].append(stat)
    return found


def _is_among(file: SourceFile, stats: list[os.stat_result]) -> bool:
    """Files on two devices can have the same inode number, so this compares devices too."""
    return any(os.path.samestat(os.stat(file.path), stat) for stat in stats)
