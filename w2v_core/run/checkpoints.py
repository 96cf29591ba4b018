"""Checkpoints: tensors as .npy files, then a manifest. The last two are kept."""

import logging
import operator
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from w2v_core.errors import DamagedError
from w2v_core.store.arrays import Npy, from_npy
from w2v_core.store.files import Store, StoredFile
from w2v_core.train.arrays import Array, assign, to_numpy
from w2v_core.train.state import State

log = logging.getLogger(__name__)

FOLDER = "checkpoints"
SLOTS = 2


class Checkpoints:
    """Checkpoint n goes to slot n % 2, so writing one never touches the one before it."""

    def __init__(
        self, store: Store, fingerprint: str, with_room: Callable[..., None] = operator.call
    ) -> None:
        """`with_room` is called with each save, and may free space and retry on a full disk."""
        self._store, self._fingerprint, self._next = store, fingerprint, 0
        self._with_room = with_room

    def save(self, state: State, tensors: Mapping[str, Array]) -> None:
        self._with_room(lambda: self._save(state, tensors))

    def _save(self, state: State, tensors: Mapping[str, Array]) -> None:
        slot = f"{FOLDER}/slot{self._next % SLOTS}"
        self._store.remove(f"{slot}.json")
        files = {
            name: self._store.write(f"{slot}.{name}.npy", Npy(to_numpy(t)), durable=True)
            for name, t in tensors.items()
        }
        manifest = {
            "number": self._next,
            "fingerprint": self._fingerprint,
            "files": {name: asdict(file) for name, file in files.items()},
            "state": state.to_json(),
        }
        self._store.write_json(f"{slot}.json", manifest, durable=True)
        self._next += 1

    def restore(self, tensors: Mapping[str, Array]) -> State | None:
        """Loads the newest whole checkpoint of this training into `tensors`."""
        for manifest in sorted(self._manifests(), key=lambda found: -found["number"]):
            try:  # all are read before any is copied, so that a failure leaves no mixture
                files = {name: StoredFile(**file) for name, file in manifest["files"].items()}
                arrays = {name: from_npy(self._store.read(files[name])) for name in tensors}
            except DamagedError as error:
                log.warning("%s Going back to before that checkpoint.", error)
                continue
            for name, tensor in tensors.items():
                assign(tensor, arrays[name])
            self._next = manifest["number"] + 1
            return State.from_json(manifest["state"])
        return None

    def clear(self) -> None:
        ours = (name for name in self._store.sizes(FOLDER) if name.startswith(f"{FOLDER}/slot"))
        self._store.remove(*ours)

    def _manifests(self) -> list[dict[str, Any]]:
        found = []
        for slot in range(SLOTS):
            try:
                found.append(self._store.read_json(f"{FOLDER}/slot{slot}.json"))
            except DamagedError as error:
                log.warning("%s That checkpoint is passed over.", error)
        return [m for m in found if m and m["fingerprint"] == self._fingerprint]
