"""The settings that a folder remembers, as they apply to the inputs of a later command.

Most settings hold for the whole folder. Those that say how to read, such as an encoding, are true
only of the inputs that they were given for, so they are remembered for each input. Some of them
describe a whole corpus: it is of events, of edges or of text. Others can differ from file to file.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from pipelines.readers import SourceFile
from pipelines.readers.listing import file_systems
from pipelines.readers.misfits import misfits
from pipelines.readers.overlap import overlapped
from w2v_core.config import Settings, as_flags, names_of
from w2v_core.errors import DamagedError
from w2v_core.store.files import Store
from w2v_core.store.run_folder import FILE_SETTINGS, last_run
from w2v_core.system.urls import public

log = logging.getLogger(__name__)

Values = dict[str, Any]

PER_FILE = ("encoding", "text_field", "lists", "pretokenized")
PER_CORPUS = tuple(name for name in names_of("read") if name not in PER_FILE)
MISFITS_SHOWN = 10


class RememberedSettings:
    """What a folder remembers for `inputs`, under what a command has `chosen` for all of them."""

    def __init__(self, store: Store, inputs: Sequence[str], chosen: Mapping[str, Any]) -> None:
        self._store, self._chosen, self._inputs = store, chosen, list(map(public, inputs))
        self._last = last_run(store)
        self._by_input: dict[str, Values] = self._last["reading"]

    def for_corpus(self) -> Values:
        """The remembered settings that hold for the whole corpus."""
        found = {k: v for k, v in self._last["settings"].items() if k not in names_of("read")}
        for old, values in self._by_input.items():
            if any(_covers(old, new) or _covers(new, old) for new in self._inputs):
                found |= _only(PER_CORPUS, values)
        return found

    def applied(self, files: Sequence[SourceFile]) -> list[SourceFile]:
        """The files, each with the settings that it is to be read with."""
        known, chosen = self._known_files(), _only(PER_FILE, self._chosen)
        of_input = {given: self._of_input(public(given)) for given in {f.given for f in files}}

        def remembered(file: SourceFile) -> Values:
            _, values = known.get(file.url, (None, of_input[file.given]))
            return {k: v for k, v in values.items() if v and k not in chosen}

        def is_new(file: SourceFile) -> bool:
            return not (file.skip or file.held) and known.get(file.url, [None])[0] != file.size

        def misfits_of(file: SourceFile) -> list[str]:
            return misfits(file, Settings(**_set(remembered(file) | chosen)))

        to_open = [file for file in files if remembered(file) and is_new(file)]
        found = overlapped(misfits_of, to_open, file_systems(to_open))
        applied, unfit, uses = [], [], Counter[str]()
        for file in files:
            values = remembered(file)
            if wrong := {k: values.pop(k) for k in found.get(file, ()) if k in values}:
                unfit.append(f"{file.url} is read without {as_flags(wrong)}")
            uses[as_flags(values)] += 1
            applied.append(replace(file, reading=tuple(sorted(_set(values | chosen).items()))))
        for flags in filter(None, uses):
            log.info("remembered: %s, for %d of %d files", flags, uses[flags], len(files))
        for line in unfit[:MISFITS_SHOWN]:
            log.info("%s, which was given for other files and does not fit it.", line)
        return applied

    def left_behind(self) -> Values:
        """What the last inputs were read with, if the present ones have nothing to do with them."""
        pairs = ((old, new) for old in self._by_input for new in self._inputs)
        if any(_covers(old, new) or _covers(new, old) for old, new in pairs):
            return {}
        last = _set(_only(names_of("read"), self._last["settings"]))
        return {name: value for name, value in last.items() if name not in self._chosen}

    def by_input(self, settings: Settings) -> dict[str, Values]:
        """What to remember for each input, including those that a later command may return to."""
        reset = {name for name, value in self._chosen.items() if value is None}
        found = {
            old: {name: value for name, value in values.items() if name not in reset}
            for old, values in self._by_input.items()
        }
        for new in self._inputs:
            own = _set(self._of_input(new) | _only(PER_FILE, self._chosen))
            found[new] = own | _only(PER_CORPUS, settings.to_remember())
        return found if any(found.values()) else {}

    def _of_input(self, new: str) -> Values:
        """Its own settings, or those of the nearest remembered input that it lies in."""
        around = (old for old in self._by_input if _covers(old, new))
        nearest = new if new in self._by_input else max(around, key=len, default=None)
        return _only(PER_FILE, self._by_input[nearest]) if nearest else {}

    def _known_files(self) -> dict[str, tuple[int, Values]]:
        with suppress(DamagedError):  # every file is then looked at, as if it were new
            if body := self._store.read_json(FILE_SETTINGS):
                groups = ((group["settings"], group["sizes"]) for group in body["groups"])
                return {url: (n, values) for values, sizes in groups for url, n in sizes.items()}
        return {}


def shared_by(files: Sequence[SourceFile]) -> Values:
    """The settings that all the files have in common, and so the corpus."""
    readings = {frozenset(file.reading) for file in files if not file.skip}
    return dict(frozenset.intersection(*readings)) if readings else {}


def remember_files(store: Store, files: Sequence[SourceFile]) -> None:
    """Apart from the other settings, since most commands have no use for this long list."""
    sizes: defaultdict[tuple[tuple[str, Any], ...], dict[str, int]] = defaultdict(dict)
    for file in files:
        sizes[file.reading][file.url] = file.size
    if any(sizes) or last_run(store)["reading"]:
        groups = [{"settings": dict(reading), "sizes": found} for reading, found in sizes.items()]
        store.write_json(FILE_SETTINGS, {"groups": groups})
    else:
        store.remove(FILE_SETTINGS)


def _covers(outer: str, inner: str) -> bool:
    """Whether `outer` is the input `inner`, a folder above it, or a pattern that matches it."""
    return f"{inner}/".startswith(outer.rstrip("/") + "/") or fnmatchcase(inner, outer)


def _only(names: Sequence[str], values: Mapping[str, Any]) -> Values:
    return {name: values[name] for name in names if name in values}


def _set(values: Values) -> Values:
    """Those that are set. Each setting of a file is empty or false by default."""
    return {name: value for name, value in values.items() if value}
