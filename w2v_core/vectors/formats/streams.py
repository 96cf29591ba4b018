"""Opens one file on any fsspec URL, compressed as its suffix says."""

import lzma
import os
import posixpath
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from fsspec.utils import infer_compression

from w2v_core.errors import UserError
from w2v_core.store.files import PARTIAL, Store

Url = str | os.PathLike[str]
_UNREADABLE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def split_suffix(url: Url) -> tuple[str, str]:
    """`a/b.VEC.gz` gives `a/b` and `.vec`."""
    stem, suffix = posixpath.splitext(os.fspath(url))
    if infer_compression(os.fspath(url)):
        stem, suffix = posixpath.splitext(stem)
    return stem, suffix.lower()


@contextmanager
def reading(url: Url) -> Iterator[BinaryIO]:
    place = Store(url)
    try:
        with place.fs.open(place.root, "rb", compression="infer") as file:
            yield file
    except FileNotFoundError:
        raise UserError(f"{url} does not exist. Check the path.") from None
    except _UNREADABLE as error:
        raise UserError(f"Cannot read {url}: {error}. Check that it is a whole file.") from error


@contextmanager
def replacing(url: Url) -> Iterator[BinaryIO]:
    """Streams to a file that takes the name `url` only once it is whole."""
    place = Store(url)
    if place.fs.isdir(place.root):
        raise UserError(f"{url} is a folder. Name a file.")
    partial = f"{place.root}.{uuid.uuid4().hex[:8]}{PARTIAL}"
    try:
        if place.is_local:
            os.makedirs(os.path.dirname(partial), exist_ok=True)
        with place.fs.open(partial, "wb", compression=infer_compression(place.root)) as file:
            yield file
        place.fs.mv(partial, place.root)
    except OSError as error:
        reason = error.strerror or error
        raise UserError(f"Cannot write {url}: {reason}. Choose another place.") from error
    finally:
        with suppress(OSError):
            place.fs.rm_file(partial)
