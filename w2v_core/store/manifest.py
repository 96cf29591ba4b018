"""Manifests: what a stage has committed. Readers trust them, never a folder's listing.

A stage's output is a list of parts. A part's key is the fingerprint of all that it depends on,
and its files are named after the key. So a part that exists is up to date, a retried task writes
the same bytes to the same names, and changed input invalidates only the parts that it touches.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from w2v_core.errors import DamagedError
from w2v_core.store.files import Content, Store, StoredFile
from w2v_core.store.losses import Tallies
from w2v_core.system.urls import public_values

_HAS_KEY = re.compile(r"[0-9a-f]{24}\.")


@dataclass
class Part:
    key: str
    files: dict[str, StoredFile] = field(default_factory=dict)  # by suffix
    counters: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    tallies: Tallies = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        files = {suffix: asdict(file) for suffix, file in self.files.items()}
        body = {"key": self.key, "files": files, "counters": +self.counters, "notes": self.notes}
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
    about: dict[str, Any]  # the settings, and whatever else describes the stage as a whole

    def __post_init__(self) -> None:
        if "settings" in self.about:
            self.about = self.about | {"settings": public_values(self.about["settings"])}

    @property
    def counters(self) -> Counter[str]:
        return sum((part.counters for part in self.parts), Counter())

    def files(self, suffix: str = "") -> list[StoredFile]:
        return [f for part in self.parts for name, f in part.files.items() if name.endswith(suffix)]

    @classmethod
    def load(cls, store: Store, stage: str) -> Self | None:
        body = store.read_json(f"manifests/{stage}.json")
        if body is None:
            return None
        return cls(stage, [Part.from_json(part) for part in body["parts"]], body["about"])

    def commit(self, store: Store) -> None:
        """Publishes the parts, then removes their receipts and the files that they replace."""
        parts = [part.to_json() for part in self.parts]
        body = {"about": self.about, "counters": self.counters, "parts": parts}
        store.write_json(f"manifests/{self.stage}.json", body)
        present = store.sizes(self.stage).keys() | store.sizes(f"manifests/{self.stage}/").keys()
        unused = present - {file.name for file in self.files()}
        store.remove(*filter(_HAS_KEY.search, unused))  # other names are not ours


class PartWriter:
    """Writes a part's files, then a receipt, which lets a killed stage resume after the part."""

    def __init__(self, store: Store, stage: str, key: str) -> None:
        self.store, self.stage, self.part = store, stage, Part(key)

    def write(self, suffix: str, data: Content) -> None:
        self.part.files[suffix] = self.store.write(f"{self.stage}/{self.part.key}.{suffix}", data)

    def count(self, counters: Mapping[str, int], prefix: str = "") -> None:
        self.part.counters.update({prefix + name: int(n) for name, n in counters.items()})

    def finish(self) -> None:
        self.store.write_json(f"manifests/{self.stage}/{self.part.key}.json", self.part.to_json())


def finished_parts(store: Store, stage: str, keys: Iterable[str]) -> dict[str, Part]:
    """Those of `keys` that were committed or have a receipt, and whose files are all there."""
    known: dict[str, Part] = {}
    with suppress(DamagedError):
        if manifest := Manifest.load(store, stage):
            known = {part.key: part for part in manifest.parts}
    receipts, sizes = store.sizes(f"manifests/{stage}/"), store.sizes(stage)
    wanted = list(keys)

    def read_receipt(name: str) -> None:
        with suppress(DamagedError):
            part = Part.from_json(store.read_json(name) or {})
            known[part.key] = part

    store.for_each(read_receipt, receipts.keys() & {f"manifests/{stage}/{k}.json" for k in wanted})
    return {
        key: known[key]
        for key in wanted
        if key in known and all(sizes.get(f.name) == f.size for f in known[key].files.values())
    }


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
