"""Manifests: what a stage has committed. Readers trust them, never a folder's listing.

A stage's output is a list of parts. A part's key is the fingerprint of all that it depends on,
and its files are named after the key. So a part that exists is up to date, a retried task writes
the same bytes to the same names, and changed input invalidates only the parts that it touches.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypedDict

from w2v_core.errors import DamagedError
from w2v_core.store.files import Content, FileJson, Store, StoredFile, fingerprint, sealed
from w2v_core.store.losses import Tallies
from w2v_core.system.urls import public_values

_HAS_KEY = re.compile(r"[0-9a-f]{24}\.")


class About(TypedDict, total=False):
    """What describes a stage as a whole. Each entry names the stages that have it."""

    settings: dict[str, Any]  # all: the values that it ran with
    tokens: list[FileJson]  # count: the token shards, in the corpus's order
    phrasebook: FileJson  # count, ids: absent where phrases are not joined
    vocabulary: FileJson  # ids
    rules: FileJson | None  # ids: None where tokens were taken as they came
    sources: list[str]  # ids, train: the checksums of the token shards
    history: dict[str, Any]  # train: the fields of `w2v_core.train.state.State`


@dataclass(slots=True)
class Part:
    key: str
    files: dict[str, StoredFile] = field(default_factory=dict)  # by suffix
    counters: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    tallies: Tallies = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        files = {suffix: file.to_json() for suffix, file in self.files.items()}
        counters = {name: count for name, count in self.counters.items() if count}
        body = {"key": self.key, "files": files, "counters": counters, "notes": self.notes}
        return body | {"tallies": self.tallies} if self.tallies else body

    @classmethod
    def from_json(cls, body: dict[str, Any]) -> Self:
        files = {suffix: StoredFile(**file) for suffix, file in body["files"].items()}
        return cls(
            body["key"], files, Counter(body["counters"]), body["notes"], body.get("tallies", {})
        )


@dataclass
class Manifest:
    stage: str
    parts: list[Part]
    about: About

    def __post_init__(self) -> None:
        if "settings" in self.about:
            self.about = self.about | {"settings": public_values(self.about["settings"])}

    @cached_property
    def counters(self) -> Counter[str]:
        total = Counter[str]()
        for part in self.parts:
            total.update(part.counters)
        return +total

    def files(self, suffix: str = "") -> list[StoredFile]:
        return [f for part in self.parts for name, f in part.files.items() if name.endswith(suffix)]

    @classmethod
    def load(cls, store: Store, stage: str, name: str = "") -> Self | None:
        """The committed manifest, or the one that `write_receipt` gave this `name`."""
        body = store.read_json(name or f"manifests/{stage}.json")
        if body is None:
            return None
        return cls(stage, [Part.from_json(part) for part in body["parts"]], body["about"])

    def commit(self, store: Store) -> None:
        """Publishes the parts, then removes their receipts and the files that they replace."""
        self._write(store, f"manifests/{self.stage}.json")
        present = store.sizes(self.stage).keys() | store.sizes(f"manifests/{self.stage}/").keys()
        unused = present - {file.name for file in self.files()}
        store.remove_unused([*filter(_HAS_KEY.search, unused)])  # other names are not ours

    def write_receipt(self, store: Store) -> str:
        """One receipt for all the parts. Unlike a commit, it is safe without the folder's lock."""
        name = _stage_receipt(self.stage, [part.key for part in self.parts])
        self._write(store, name)
        return name

    def _write(self, store: Store, name: str) -> None:
        parts = [part.to_json() for part in self.parts]
        body = {"about": self.about, "counters": self.counters, "parts": parts}
        store.write(name, sealed(body, indent=None))  # `json` indents five times slower


class PartWriter:
    """Writes a part's files, then a receipt, which lets a killed stage resume after the part."""

    def __init__(self, store: Store, stage: str, key: str) -> None:
        self.store, self.stage, self.part = store, stage, Part(key)

    def write(self, suffix: str, data: Content) -> None:
        self.part.files[suffix] = self.store.write(f"{self.stage}/{self.part.key}.{suffix}", data)

    def count(self, counters: Mapping[str, int]) -> None:
        self.part.counters.update({name: int(n) for name, n in counters.items()})

    def finish(self) -> Part:
        receipt = sealed(self.part.to_json(), indent=None)
        self.store.write(_part_receipt(self.stage, self.part.key), receipt)
        return self.part


def finished_parts(
    store: Store, stage: str, keys: Iterable[str], built: Iterable[Part] = ()
) -> dict[str, Part]:
    """Those of `keys` that are `built`, committed or have a receipt, with all their files there."""
    wanted, sizes, found = list(keys), store.sizes(stage), dict[str, Part]()
    missing = set(wanted)

    def take(parts: Iterable[Part]) -> None:
        for part in parts:
            if part.key in missing and all(
                sizes.get(f.name) == f.size for f in part.files.values()
            ):
                found[part.key] = part
                missing.discard(part.key)

    def take_manifest(name: str) -> None:
        with suppress(DamagedError):
            if missing and (manifest := Manifest.load(store, stage, name)):
                take(manifest.parts)

    def take_receipt(name: str) -> None:
        with suppress(DamagedError):
            if body := store.read_json(name):
                take([Part.from_json(body)])

    take(built)
    take_manifest(f"manifests/{stage}.json")
    take_manifest(_stage_receipt(stage, wanted))
    if missing:  # only after a stage was stopped midway are there receipts to read one by one
        receipts = store.sizes(f"manifests/{stage}/").keys()
        store.for_each(take_receipt, receipts & {_part_receipt(stage, key) for key in missing})
    return {key: found[key] for key in wanted if key in found}


def _part_receipt(stage: str, key: str) -> str:
    return f"manifests/{stage}/{key}.json"


def _stage_receipt(stage: str, keys: Sequence[str]) -> str:
    return f"manifests/{stage}/all-{fingerprint(keys)}.json"


def discard_stage(store: Store, stage: str) -> None:
    """Removes what a stage has committed, if anything."""
    if store.fs.exists(store.path(name := f"manifests/{stage}.json")):
        Manifest(stage, [], {}).commit(store)
        store.remove(name)


def discard_damaged(store: Store, stages: Iterable[str]) -> list[str]:
    """Removes every committed file that fails its checksum, so that its stage rebuilds it."""
    damaged = []
    for stage in stages:
        try:
            manifest = Manifest.load(store, stage)
        except DamagedError:
            damaged.append(f"manifests/{stage}.json")
            continue
        for file in manifest.files() if manifest else ():
            try:
                store.read(file)
            except DamagedError:
                damaged.append(file.name)
    store.remove(*damaged)
    return damaged
