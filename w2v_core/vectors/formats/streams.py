"""Opens one file on any fsspec URL, compressed as its suffix says."""

import io
import lzma
import os
import posixpath
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

from fsspec.compression import compr
from fsspec.spec import AbstractBufferedFile
from fsspec.utils import infer_compression

from w2v_core.errors import UserError, http_refusal
from w2v_core.store.drafts import Drafts
from w2v_core.store.files import Store
from w2v_core.store.rereading import Result, stamp, undisturbed
from w2v_core.system.urls import file_name

Url = str | os.PathLike[str]
_UNREADABLE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def split_suffix(url: Url) -> tuple[str, str]:
    """`a/b.VEC.gz` gives `a/b` and `.vec`."""
    path = os.fspath(url)
    path = path.partition("?")[0] if "://" in path else path
    stem, suffix = posixpath.splitext(path)
    if infer_compression(path):
        stem, suffix = posixpath.splitext(stem)
    return stem, suffix.lower()


@contextmanager
def reading(url: Url) -> Iterator[BinaryIO]:
    place, compression = Store(url), infer_compression(file_name(os.fspath(url)))
    try:
        with place.fs.open(place.root, "rb", compression=compression) as file:
            # fsspec's own files, unlike all others, have no `readline` that takes a limit.
            yield io.BufferedReader(file) if isinstance(file, AbstractBufferedFile) else file
    except FileNotFoundError as error:
        if refusal := http_refusal(error):
            raise UserError(f"Cannot read {url}: {refusal}. Check your access to it.") from None
        raise UserError(f"{url} does not exist. Check the path.") from None
    except _UNREADABLE as error:
        raise UserError(f"Cannot read {url}: {error}. Check that it is a whole file.") from error


def one_version(url: Url, read: Callable[[Url], Result]) -> Result:
    """Calls `read` again if a remote object was replaced while its blocks were being fetched.

    A local file that is open keeps its content when it is replaced, so it is read once.
    """
    place = Store(url)
    if place.is_local:
        return read(url)
    return undisturbed(partial(read, url), partial(stamp, place.fs, place.root))


@contextmanager
def replacing(url: Url) -> Iterator[BinaryIO]:
    """Streams to a file that takes the name `url` only once it is whole."""
    with Drafts(Store(url).fs) as drafts, drafting(drafts, url) as file:
        yield file


@contextmanager
def drafting(drafts: Drafts, url: Url) -> Iterator[BinaryIO]:
    """Streams to one of several files that are replaced together."""
    place = Store(url)
    if place.fs.isdir(place.root):
        raise UserError(f"{url} is a folder. Name a file.")
    compress = compr[infer_compression(place.root)]
    try:
        with drafts.open(place.root) as raw, compress(raw, mode="w") as file:
            yield file
    except BrokenPipeError:  # not a failure: the reader of a pipe, such as `head`, has left
        raise
    except OSError as error:
        reason = error.strerror or error
        raise UserError(f"Cannot write {url}: {reason}. Choose another place.") from error
