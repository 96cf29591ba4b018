"""Expands files, folders, globs and URLs into a fixed list of files."""

import os
import posixpath
import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from glob import has_magic
from pathlib import PurePosixPath
from typing import IO, Any

from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from pipelines.readers.pieces import HIDDEN, NOT_TEXT
from w2v_core.errors import UserError

RUN_MARKER = "w2v.json"  # what makes a folder the output of a run

READ_AHEAD = 2 * 2**20  # S3's default of 50 MB would be fetched again for each range

Info = dict[str, Any]


@dataclass(frozen=True)
class SourceFile:
    url: str  # absolute
    size: int
    version: str  # changes when the content may have
    modified: float  # seconds since the epoch
    skip: str = ""  # why a file that was met in a folder is not read

    @property
    def name(self) -> str:
        inner = self.url if self.url.startswith("/") else re.split(r"::|\?", self.url)[0]
        return posixpath.basename(inner)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Opens the file, and fails if it is not, from first byte to last, the one listed."""
        fs, path = _locate(self.url)
        try:
            with fs.open(path, "rb", block_size=READ_AHEAD) as stream:
                yield stream
        except PermissionError:
            raise UserError(f"Cannot read {self.url}: permission denied.") from None
        finally:  # a change also explains whatever else went wrong while reading
            self._check_unchanged(fs, path)

    def _check_unchanged(self, fs: AbstractFileSystem, path: str) -> None:
        fs.invalidate_cache(path)
        try:
            unchanged = _identity(fs.info(path)) == (self.size, self.version)
        except FileNotFoundError:
            unchanged = False
        if not unchanged:
            raise UserError(
                f"{self.url} changed while it was being read. Run again once it is complete."
            )


def list_files(inputs: Sequence[str], exclude: str) -> list[SourceFile]:
    """Lists each file once: inputs in the order given, the files of each by path.

    Files under `exclude`, or in the output folder of another run, are left out.
    """
    output = _url(*_locate(exclude)).rstrip("/") + "/"
    files: dict[Hashable, SourceFile] = {}
    for given in inputs:
        found = [(key, file) for key, file in _expand(given) if not file.url.startswith(output)]
        if not found:
            raise UserError(
                f"{given} holds no input files. Name files that are outside any w2v output folder."
            )
        for key, file in found:
            if key not in files or files[key].skip:
                files[key] = file
    return list(files.values())


def _expand(given: str) -> Iterator[tuple[Hashable, SourceFile]]:
    """Yields files, each with a key that is the same however the file was reached."""
    fs, path = _locate(given)
    fs.invalidate_cache()
    try:
        is_pattern = has_magic(path) and not fs.exists(path)  # `[2020] news.txt` is a name
        matches = fs.glob(path, detail=True) if is_pattern else {path: fs.info(path)}
        found = dict(_files_among(fs, matches, followed=set()))
    except (FileNotFoundError, NotADirectoryError):
        raise UserError(f"{given} does not exist. Check the path.") from None
    except Exception as error:  # each file system has its own, such as for missing credentials
        raise UserError(f"Cannot list {given}: {error}") from error
    if not matches:
        raise UserError(f"No file matches {given}. Check the pattern.")
    if path in found and found[path]["type"] != "file":
        raise UserError(f"{given} is a pipe, a device or a broken link. Give a regular file.")

    # In a chain such as zip://*.txt::s3://bucket/a.zip, each file's URL needs the outer links.
    outer = "".join(given.partition("://")[2].partition("::")[1:])
    runs = tuple(p.removesuffix(RUN_MARKER) for p in found if p.endswith("/" + RUN_MARKER))
    if is_pattern:  # it can match a run's files and miss its marker
        fixed = PurePosixPath(re.split(r"[*?\[]", path)[0] + "x").parents
        folders = {folder for name in matches for folder in PurePosixPath(name).parents}
        runs += tuple(f"{f}/" for f in folders - {*fixed} if fs.exists(f"{f}/{RUN_MARKER}"))
    for name, info in sorted(found.items()):
        if name != path and name.startswith(runs):
            continue
        skip = "" if info["type"] == "file" else NOT_TEXT
        named_part = posixpath.commonprefix([name + "/", path + "/"]).rfind("/")
        if is_hidden(name[named_part:]):
            skip = HIDDEN
        file = SourceFile(_url(fs, name) + outer, *_identity(info), _modified(info), skip)
        yield (info.get("ino") or file.url, file.size, file.version), file


def is_hidden(relative_path: str) -> bool:
    """Whether a path is in what tools leave behind, such as `.git/` or `__MACOSX/`."""
    return any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(relative_path).parts)


def _files_among(
    fs: AbstractFileSystem, entries: dict[str, Info], followed: set[str]
) -> Iterator[tuple[str, Info]]:
    for path, info in entries.items():
        if info.get("islink"):
            info = fs.info(path) if os.path.exists(path) else info | {"type": "other"}
        if info["type"] != "directory":
            if not path.endswith("/"):  # an object that stands for a folder
                yield path, info
            continue
        folder = os.path.realpath(path) if isinstance(fs, LocalFileSystem) else path
        if folder not in followed:  # links can form a loop
            followed.add(folder)
            # Walking a local folder skips what it may not read, unless told to raise.
            strict = {"on_error": "raise"} if isinstance(fs, LocalFileSystem) else {}
            yield from _files_among(fs, fs.find(path, detail=True, **strict), followed)


def _locate(url: str) -> tuple[AbstractFileSystem, str]:
    try:
        fs, path = url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise UserError(f"Cannot open {url}: {error}") from error
    return fs, path


def _url(fs: AbstractFileSystem, path: str) -> str:
    return (
        posixpath.normpath(path) if isinstance(fs, LocalFileSystem) else fs.unstrip_protocol(path)
    )


def _identity(info: Info) -> tuple[int, str]:
    return info["size"] or 0, str(info.get("ETag") or info.get("etag") or _modified(info))


def _modified(info: Info) -> float:
    when = info.get("mtime") or info.get("LastModified") or info.get("created") or 0
    return when.timestamp() if isinstance(when, datetime) else float(when)
