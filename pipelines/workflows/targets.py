"""Keeps the files that a command is told to write off the run's inputs and its own files."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from pipelines.stages.table import MANIFESTS
from pipelines.workflows import stored_data
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.store.drafts import resolved
from w2v_core.store.files import Store
from w2v_core.store.releases import NOTES, POINTER
from w2v_core.store.run_folder import MARKER, is_run_folder
from w2v_core.system.urls import public
from w2v_core.vectors import model_folder
from w2v_core.vectors.formats import files_of
from w2v_core.vectors.formats.streams import Url

GIVEN = "manifests/given.json"
_FOLDERS = (
    *MANIFESTS, stored_data.FOLDER, "manifests", "rules", "checkpoints", "experiments", ".leases",
    ".shuffle",
)  # fmt: skip
_FILES = (MARKER, POINTER, NOTES, ".lock", *(f"model/{name}" for name in model_folder.ALL_FILES))
_OWN = re.compile(  # within a run folder; its trial, releases and sweeps are laid out like it
    r"(?:trial/|(?:releases|sweep)/[^/]+/)?(?:(?:{})(?:/.*)?|{}|model|trial|releases|sweep)".format(
        *("|".join(map(re.escape, names)) for names in (_FOLDERS, _FILES))
    )
)


def note_given(store: Store, urls: Iterable[str]) -> None:
    """Records files that a command has read and that no setting names, such as benchmarks."""
    known = _given(store)
    if new := set(map(public, urls)).difference(known):
        with suppress(OSError):  # a read-only folder can be exported from
            store.write_json(GIVEN, {"urls": sorted({*known, *new})})


def require_free(targets: Iterable[Url], source: str, read: Iterable[str | None] = ()) -> None:
    """`source` is the folder or vector file that the command works on; it also reads `read`."""
    for url in targets:
        if role := _role(Store(url), Store(source), list(filter(None, read))):
            raise UserError(f"{url} is {role}, and must not be written over. Choose another name.")


def _role(target: Store, source: Store, read: list[str]) -> str | None:
    for path in {target.root, resolved(target.fs, target.root)}:
        for folder in _folders_above(target, path):
            if _is_own(folder, posixpath.relpath(path, folder.root)):
                return f"one of the files of {folder.url}"
    if not target.fs.exists(target.root):
        return None
    if any(_is_same(target, url) for url in (*read, *files_of(source.url))):
        return "a file that this command reads"
    if source.url.startswith(("http://", "https://")):  # a download, with no folder around it
        return None
    for folder in (source, *_folders_above(source, resolved(source.fs, source.root))):
        if any(_is_same(target, path) for path in _own_files(folder)):
            return f"one of the files of {folder.url}"
        aids, corpus = _inputs(folder)
        if any(_is_same(target, url) for url in aids) or any(_is_in(target, c) for c in corpus):
            return f"an input of {folder.url}"
    return None


def _folders_above(store: Store, path: str) -> Iterator[Store]:
    """The run and model folders that `path`, on the file system of `store`, lies in."""
    for height, parent in enumerate(PurePosixPath(path).parents[:-1], 1):
        folder = Store(parent if store.is_local else store.url.rsplit("/", height)[0])
        with suppress(OSError):  # a folder that we may not look into
            if is_run_folder(folder) or _is_model_folder(folder):
                yield folder


def _is_model_folder(folder: Store) -> bool:
    return all(folder.fs.exists(folder.path(name)) for name in model_folder.FILES)


def _is_own(folder: Store, name: str) -> bool:
    if name in model_folder.ALL_FILES:
        return _is_model_folder(folder)
    return bool(_OWN.fullmatch(name)) and is_run_folder(folder)


def _own_files(folder: Store) -> Iterator[str]:
    """Only a disk has links, by which a folder's file may also lie elsewhere."""
    if not folder.is_local:
        return
    for parent, children, names in os.walk(folder.root, followlinks=True):
        if parent == folder.root:  # what else the user keeps here may be vast
            children[:] = [child for child in children if _is_own(folder, child)]
        paths = (os.path.join(parent, name) for name in names)
        yield from (p for p in paths if _is_own(folder, os.path.relpath(p, folder.root)))


def _inputs(folder: Store) -> tuple[list[Url], list[str]]:
    """The dictionaries and starting vectors of a run or a model, and all else that it was given."""
    run = _document(folder, MARKER)
    models = (_document(folder, f"{at}{model_folder.MANIFEST}") for at in ("", "model/"))
    aids: list[Url] = []
    for described in (run, *(model.get("about", {}) for model in models)):
        settings = described.get("settings", {})
        aids += filter(None, (settings.get("user_dict"), settings.get("stop_words")))
        if start := settings.get("init_from"):
            aids += files_of(start)
    aids += (url for _, url in run.get("benchmarks", ()))
    return aids, [*run.get("inputs", ()), *_given(folder)]


def _given(folder: Store) -> list[str]:
    return list(_document(folder, GIVEN).get("urls", ()))


def _document(folder: Store, name: str) -> dict[str, Any]:
    """Vectors can be exported from a folder whose other files are lost."""
    with suppress(UserError, OSError):
        return folder.read_json(name) or {}
    return {}


def _is_same(target: Store, url: Url) -> bool:
    if not _may_hold(target, os.fspath(url)):
        return False
    other = Store(url)
    if not target.is_local:
        return posixpath.normpath(other.root) == posixpath.normpath(target.root)
    return os.path.exists(other.root) and os.path.samefile(other.root, target.root)


def _may_hold(target: Store, url: str) -> bool:
    """Whether `url` is on the target's kind of storage. No other is contacted."""
    scheme = url.partition("://")[0] if "://" in url else "file"
    protocols = target.fs.protocol
    return scheme in ([protocols] if isinstance(protocols, str) else protocols)


def _is_in(target: Store, given: str) -> bool:
    """Whether the file, folder or glob `given` has the target, other than as an earlier export."""
    from pipelines.readers import list_files, read_unit  # imports an encoding detector
    from pipelines.readers.pieces import OWN_OUTPUT
    from pipelines.readers.units import Part, Unit

    outermost = given.rpartition("::")[2]  # the archive of zip://*.txt::a.zip
    if not _may_hold(target, outermost):
        return False
    try:
        files = list_files([outermost], exclude=os.devnull)
    except UserError:  # gone, or with a part that cannot be listed
        folder = Store(outermost)
        return resolved(target.fs, target.root).startswith(resolved(folder.fs, folder.root) + "/")
    for file in (file for file in files if not file.skip and _is_same(target, file.url)):
        with suppress(UserError):
            pieces = read_unit(Unit((Part(file),)), Settings.of({}))
            if all(getattr(piece, "reason", "") == OWN_OUTPUT for piece in pieces):
                continue
        return True
    return False
