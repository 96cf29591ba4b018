"""The model folder: `vectors.npy`, `vocabulary.json`, and `model.json`, which commits them."""

import mmap
from dataclasses import asdict
from typing import Any

from w2v_core.errors import DamagedError, UserError
from w2v_core.store.arrays import Npy
from w2v_core.store.files import PARTIAL, Bytes, Content, Store, StoredFile, sealed
from w2v_core.store.releases import current_output
from w2v_core.text.rules import TextRules
from w2v_core.vectors.formats import arrays
from w2v_core.vectors.keyed_vectors import KeyedVectors

MANIFEST, MATRIX, VOCABULARY = "model.json", "vectors.npy", "vocabulary.json"


def locate_model(store: Store) -> Store:
    """The model folder that `store` stands for: itself, or the model of a run folder."""
    return store if store.fs.exists(store.path(MANIFEST)) else current_output(store) / "model"


def check_free_for_model(store: Store) -> None:
    """Refuses a place that holds anything but a model's own files."""
    own = (MANIFEST, MATRIX, VOCABULARY)  # as prefixes, for what an interrupted save left
    if not all(name.startswith(own) for name in store.sizes()):
        raise UserError(f"{store.url} exists, and is not a model folder. Choose another name.")


def save_model(store: Store, vectors: KeyedVectors, about: dict[str, Any]) -> None:
    """Writes the folder. `about` is any JSON, such as the settings and their fingerprint."""
    contents: dict[str, Content] = {
        MATRIX: Npy(vectors.vectors),
        VOCABULARY: arrays.encode_vocabulary(vectors),
    }
    files = [asdict(StoredFile.of(name, data)) for name, data in contents.items()]
    rules = vectors.rules.to_json() if vectors.rules else None
    contents[MANIFEST] = sealed({"files": files, "rules": rules, "about": about})
    unfinished = (name for name in store.sizes() if name.endswith(PARTIAL))  # left by a kill
    store.remove(*(name for name in unfinished if name.startswith(tuple(contents))))
    store.write_all(contents, durable=True)


def load_model(store: Store) -> KeyedVectors:
    """Opens the folder. Local vectors are mapped copy-on-write, so processes share them."""
    manifest = store.read_json(MANIFEST)
    if manifest is None:
        raise UserError(
            f"There is no model in {store.url}. Train one with `w2v run`, "
            "or finish a trained one with `w2v export`."
        )
    contents = _verified_contents(store, manifest)
    matrix = arrays.decode_matrix(contents[MATRIX], f"{store.url}/{MATRIX}")
    table = arrays.decode_vocabulary(contents[VOCABULARY], f"{store.url}/{VOCABULARY}", matrix)
    rules = TextRules.from_json(manifest["rules"]) if manifest["rules"] else None
    return KeyedVectors.from_contents(table, rules)


def read_about(store: Store) -> dict[str, Any] | None:
    """What the model was saved with, once its files prove intact. None if there is no model."""
    manifest = store.read_json(MANIFEST)
    if manifest is None:
        return None
    _verified_contents(store, manifest)
    return dict(manifest["about"])


def _verified_contents(store: Store, manifest: dict[str, Any]) -> dict[str, Bytes]:
    files = [StoredFile(**file) for file in manifest["files"]]
    try:
        return {f.name: _mapped(store, f) if store.is_local else _fetched(store, f) for f in files}
    except DamagedError as error:
        remedy = "Restore a copy, run `w2v export` again, or leave a release with `w2v rollback`."
        raise DamagedError(f"{error} {remedy}") from None


def _fetched(store: Store, file: StoredFile) -> bytearray:
    return bytearray(store.read(file))  # writable, as a mapped file is


def _mapped(store: Store, file: StoredFile) -> Bytes:
    try:
        with open(store.path(file.name), "rb") as opened:
            data = memoryview(mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_COPY))
    except (OSError, ValueError):  # missing, empty, or on a file system that cannot map
        return _fetched(store, file)
    store.verify(file, data)
    return data
