"""Atomic writing: a file is written as a draft beside its place, and moved there once whole."""

import os
import posixpath
import re
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, Self

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

DRAFT_SUFFIX = re.compile(r"\.[0-9a-f]{8}\.partial$")


class Drafts:
    """Replaces files in the order in which they were opened, and none until all are whole.

    On a disk, a link is followed, and a file keeps its owner and permissions.
    """

    def __init__(self, fs: AbstractFileSystem, *, durable: bool = False) -> None:
        self._fs, self._durable = fs, durable
        self._is_local = isinstance(fs, LocalFileSystem)
        self._places: dict[str, str] = {}  # by draft

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            for draft in self._places:
                with suppress(OSError):
                    self._fs.rm_file(draft)
            return
        for draft, place in self._places.items():  # if this stops midway, readers need the rest
            self._move(draft, place)

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO]:
        try:
            with self._open_stream(path) or self._open_draft(resolved(self._fs, path)) as file:
                yield file
        except OSError as error:
            if error.errno:
                error.filename = path  # a failed write() does not say which file
            raise

    def withdraw(self, path: str) -> None:
        """Removes the file that a draft will replace, so that nobody reads it meanwhile."""
        if (place := resolved(self._fs, path)) in self._places.values():
            with suppress(FileNotFoundError):
                self._fs.rm_file(place)

    def _open_stream(self, path: str) -> BinaryIO | None:
        """A pipe, a device or a descriptor such as /dev/stdout can only be written in place."""
        if not (self._is_local and os.path.exists(path)):
            return None
        if (descriptor := descriptor_named(path)) is not None:
            return open(descriptor, "wb", closefd=False)  # opening it anew would undo a `>>`
        return None if os.path.isfile(path) else open(path, "wb")

    @contextmanager
    def _open_draft(self, place: str) -> Iterator[BinaryIO]:
        draft = f"{place}.{uuid.uuid4().hex[:8]}.partial"
        self._places[draft] = place
        with _create_like(place, draft) if self._is_local else self._fs.open(draft, "wb") as file:
            yield file
            if self._durable and self._is_local:
                file.flush()
                os.fsync(file.fileno())

    def _move(self, draft: str, place: str) -> None:
        if self._is_local:
            os.replace(draft, place)
        elif type(self._fs).mv is AbstractFileSystem.mv:  # which takes `v[1].bin` for a pattern
            self._fs.cp_file(draft, place)
            self._fs.rm_file(draft)
        else:
            self._fs.mv(draft, place)


def resolved(fs: AbstractFileSystem, path: str) -> str:
    return os.path.realpath(path) if isinstance(fs, LocalFileSystem) else path


def drafts_of(fs: AbstractFileSystem, path: str) -> list[str]:
    """The drafts that are about to replace `path`, or were when their writer was killed."""
    place = resolved(fs, path)
    try:
        beside = fs.ls(posixpath.dirname(place), detail=False)
    except OSError:  # no such folder, or one that we may not list
        return []
    return sorted(found for found in beside if DRAFT_SUFFIX.subn("", found) == (place, 1))


def descriptor_named(path: str) -> int | None:
    """1 for /dev/stdout or a link to it, and None for an ordinary file. `path` must exist."""
    folder, name = os.path.split(path)
    if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
        return int(name)
    if os.path.islink(path):
        return descriptor_named(os.path.join(folder, os.readlink(path)))
    return None


@contextmanager
def _create_like(place: str, draft: str) -> Iterator[BinaryIO]:
    """Creates `draft`, which is at no moment open to anyone that `place` is closed to."""
    os.makedirs(os.path.dirname(draft), exist_ok=True)
    try:
        old = os.stat(place)
    except FileNotFoundError:
        old = None
    mode = old.st_mode & stat.S_IRWXU if old else 0o666
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        if old:
            with suppress(OSError):  # some file systems have no permissions
                _copy_permissions(place, old, draft)
        yield file


def _copy_permissions(place: str, old: os.stat_result, draft: str) -> None:
    with suppress(OSError):  # only root may give a file away
        os.chown(draft, old.st_uid, -1)
    try:
        os.chown(draft, -1, old.st_gid)
    except OSError:  # our own group gets no more than everyone had
        os.chmod(draft, old.st_mode & (0o707 | (old.st_mode & 0o007) << 3))
    else:
        shutil.copystat(place, draft)  # unlike chmod, it carries an access list over
        os.utime(draft)
