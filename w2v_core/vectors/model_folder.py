"""The model folder: the matrix, the vocabulary, any subwords, and the manifest that commits them.

A save writes them all under temporary names (drafts), then renames them in that order. A reader
that finds the new matrix beside the old manifest reads the others from their drafts, so the
model is whole at every moment, even after a crash.
"""

import mmap
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any, TypeVar

import numpy as np

from w2v_core.errors import DamagedError, UserError
from w2v_core.store.arrays import Npy, view_npy
from w2v_core.store.drafts import drafts_of
from w2v_core.store.files import Bytes, Content, Store, StoredFile, sealed, unsealed
from w2v_core.store.releases import POINTER, current_output
from w2v_core.store.rereading import Result, stamp, undisturbed
from w2v_core.text.rules import TextRules
from w2v_core.vectors.formats import arrays
from w2v_core.vectors.subwords import Subwords
from w2v_core.vectors.table import VectorTable

MANIFEST, MATRIX, VOCABULARY = FILES = "model.json", "vectors.npy", "vocabulary.json"
NGRAMS, NGRAM_MATRIX = SUBWORD_FILES = "ngrams.npy", "ngram-vectors.npy"
ALL_FILES = FILES + SUBWORD_FILES
Manifest = dict[str, Any]
Table = TypeVar("Table", bound=VectorTable)


def locate_model(store: Store) -> Store:
    """The model folder that `store` stands for: itself, or the model of a run folder."""
    return store if store.fs.exists(store.path(MANIFEST)) else current_output(store) / "model"


def read_unlocked(store: Store, read: Callable[[], Result]) -> Result:
    """Calls `read` again if it failed because a save or a release changed the folder under it."""
    names = (POINTER, "manifests/train.json", *FILES, *(f"model/{name}" for name in FILES))

    def state() -> object:
        return [(stamp(store.fs, p), drafts_of(store.fs, p)) for p in map(store.path, names)]

    return undisturbed(read, state)


def check_free_for_model(store: Store) -> None:
    """Refuses a place that holds anything but a model's own files."""
    if not all(name.startswith(ALL_FILES) for name in store.sizes()):  # drafts begin so too
        raise UserError(f"{store.url} exists, and is not a model folder. Choose another name.")


def save_model(store: Store, vectors: VectorTable, about: dict[str, Any]) -> None:
    """Writes the folder. `about` is any JSON, such as the settings and their fingerprint."""
    contents: dict[str, Content] = {
        MATRIX: Npy(vectors.vectors),
        VOCABULARY: arrays.encode_vocabulary(vectors),
    }
    spelling: Manifest = {"composes": True} if vectors.composes else {}
    if subwords := vectors.subwords:
        contents |= {NGRAMS: Npy(subwords.hashes), NGRAM_MATRIX: Npy(subwords.vectors)}
        spelling["ngram_lengths"] = subwords.lengths
    files = [asdict(StoredFile.of(name, data)) for name, data in contents.items()]
    rules = vectors.rules.to_json() if vectors.rules else None
    contents[MANIFEST] = sealed({"files": files, "rules": rules, "about": about} | spelling)
    # A killed save leaves drafts. Those of the other files may be the only ones that
    # match the current matrix, so they stay until this save is complete.
    _remove_drafts(store, MATRIX)
    store.write_all(contents, durable=True)
    _remove_drafts(store, VOCABULARY, *SUBWORD_FILES, MANIFEST)
    if not subwords:
        store.remove(*SUBWORD_FILES)


def is_half_saved(store: Store) -> bool:
    return bool(drafts_of(store.fs, store.path(MANIFEST)))


def read_model(store: Store, kind: type[Table]) -> Table:
    """Reads the folder. Local vectors are mapped copy-on-write, so processes share them."""
    saved = _read(store)
    if saved is None:
        raise UserError(
            f"There is no model in {store.url}. Train one with `w2v run`, "
            "or finish a trained one with `w2v export`."
        )
    manifest, contents = saved
    matrix = arrays.decode_matrix(contents[MATRIX], f"{store.url}/{MATRIX}")
    keyed = arrays.decode_vocabulary(contents[VOCABULARY], f"{store.url}/{VOCABULARY}", matrix)
    table = kind.from_contents(keyed, _rules(manifest))
    table.composes = manifest.get("composes", False)
    if NGRAMS in contents:
        hashes, vectors = (
            view_npy(contents[name], f"{store.url}/{name}") for name in SUBWORD_FILES
        )
        table.subwords = Subwords(hashes, vectors, manifest["ngram_lengths"])
    return table


def read_rules_of(store: Store) -> TextRules | None:
    """The text rules alone. None if there is no model, or it has none."""
    manifest = store.read_json(MANIFEST)
    return _rules(manifest) if manifest else None


def _rules(manifest: Manifest) -> TextRules | None:
    return TextRules.from_json(manifest["rules"]) if manifest["rules"] else None


def read_about(store: Store) -> dict[str, Any] | None:
    """What the model was saved with, once its files prove intact. None if there is no model."""
    saved = _read(store)
    return dict(saved[0]["about"]) if saved else None


def read_matrix(store: Store) -> tuple[dict[str, Any], np.ndarray] | None:
    """`read_about`, and the vectors without their keys."""
    if saved := _read(store):
        return saved[0]["about"], arrays.decode_matrix(saved[1][MATRIX], f"{store.url}/{MATRIX}")
    return None


def _read(store: Store) -> tuple[Manifest, dict[str, Bytes]] | None:
    manifest = store.read_json(MANIFEST)
    if manifest is None:
        return None
    try:
        return manifest, _verified(store, manifest, {})
    except DamagedError as error:
        if half_saved := _read_half_saved(store):
            return half_saved
        remedy = "Restore a copy, run `w2v export` again, or leave a release with `w2v rollback`."
        raise DamagedError(f"{error} {remedy}") from None


def _read_half_saved(store: Store) -> tuple[Manifest, dict[str, Bytes]] | None:
    """The model of a save that has replaced the matrix, but not yet the manifest."""
    for draft in drafts_of(store.fs, store.path(MANIFEST)):
        with suppress(DamagedError, FileNotFoundError):
            manifest = unsealed(store.fs.cat_file(draft), draft)
            drafts = {
                name: drafts_of(store.fs, store.path(name)) for name in (VOCABULARY, *SUBWORD_FILES)
            }
            return manifest, _verified(store, manifest, drafts)
    return None


def _verified(store: Store, manifest: Manifest, drafts: dict[str, list[str]]) -> dict[str, Bytes]:
    def content(file: StoredFile) -> Bytes:
        for draft in drafts.get(file.name, ()):
            with suppress(DamagedError):
                return _checked(store, file, draft)
        return _checked(store, file, store.path(file.name))

    return {file["name"]: content(StoredFile(**file)) for file in manifest["files"]}


def _checked(store: Store, file: StoredFile, path: str) -> Bytes:
    try:
        data = (store.is_local and _mapped(path)) or bytearray(store.fs.cat_file(path))  # writable
    except FileNotFoundError:
        raise DamagedError(f"{store.url}/{file.name} is missing.") from None
    store.verify(file, data)
    return data


def _mapped(path: str) -> memoryview | None:
    try:
        with open(path, "rb") as opened:
            return memoryview(mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_COPY))
    except (OSError, ValueError):  # missing, empty, or on a file system that cannot map
        return None


def _remove_drafts(store: Store, *names: str) -> None:
    for name in names:
        for draft in drafts_of(store.fs, store.path(name)):
            with suppress(FileNotFoundError):
                store.fs.rm_file(draft)
