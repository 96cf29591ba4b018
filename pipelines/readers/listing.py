"""Expands files, folders, globs and URLs into a fixed list of files."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from glob import has_magic
from typing import IO, Any

from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from w2v_core.errors import UserError

RUN_MARKER = "w2v.json"  # what makes a folder the output of a run

Info = dict[str, Any]


@dataclass(frozen=True)
class SourceFile:
    url: str  # absolute
    size: int
    version: str  # changes when the content may have
    modified: float  # seconds since the epoch

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Opens the file, and fails if it is not, from first byte to last, the one listed."""
        fs, path = _locate(self.url)
        try:
            with fs.open(path, "rb") as stream:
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
    files: dict[str, SourceFile] = {}
    for given in inputs:
        found = [file for file in _expand(given) if not file.url.startswith(output)]
        if not found:
            raise UserError(
                f"{given} holds no input files. Name files outside any w2v output folder."
            )
        for file in found:
            files.setdefault(file.url, file)
    return list(files.values())


def _expand(given: str) -> Iterator[SourceFile]:
    fs, path = _locate(given)
    fs.invalidate_cache()
    try:
        is_pattern = has_magic(path) and not fs.exists(path)  # `[2020] news.txt` is a name
        matches = fs.glob(path, detail=True) if is_pattern else {path: fs.info(path)}
        if not matches:
            raise UserError(f"No file matches {given}. Check the pattern.")
        found = _files_under(fs, matches)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise UserError(f"{error.filename or given} does not exist. Check the path.") from None
    except OSError as error:
        raise UserError(f"Cannot list {given}: {error}") from error
    runs = tuple(p.removesuffix(RUN_MARKER) for p in found if p.endswith("/" + RUN_MARKER))
    for name in sorted(found):
        if name == path or not name.startswith(runs):
            yield SourceFile(_url(fs, name), *_identity(found[name]), _modified(found[name]))


def _files_under(fs: AbstractFileSystem, entries: dict[str, Info]) -> dict[str, Info]:
    files: dict[str, Info] = {}
    for path, info in entries.items():
        if info["type"] == "directory":
            files |= fs.find(path, detail=True)
        else:
            files[path] = info
    return {path: info for path, info in files.items() if posixpath.basename(path)}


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
    return info["size"], str(info.get("ETag") or info.get("etag") or _modified(info))


def _modified(info: Info) -> float:
    when = info.get("mtime") or info.get("LastModified") or info.get("created") or 0
    return when.timestamp() if isinstance(when, datetime) else float(when)
