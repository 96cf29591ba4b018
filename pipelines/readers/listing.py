"""Expands files, folders, globs and URLs into a fixed list of files."""

import os
import posixpath
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from glob import has_magic
from pathlib import PurePosixPath
from typing import IO, Any

import xxhash
from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem
from fsspec.spec import AbstractBufferedFile

from pipelines.readers.overlap import overlapped
from pipelines.readers.pieces import HIDDEN, NOT_TEXT
from pipelines.readers.versions import Info, local_signs, remote_signs, trusted
from w2v_core.errors import UserError, http_refusal, is_storage_failure, require_whole
from w2v_core.system.urls import file_name, is_signed, masked, public

RUN_MARKER = "w2v.json"  # what makes a folder the output of a run

READ_AHEAD = 2 * 2**20  # S3's default of 50 MB would be fetched again for each range
# fsspec's caches are dropped from a URL, since they would serve old text under a new version.
CACHES = re.compile(r"^(?:\w*cache::)+")


@dataclass(frozen=True)
class SourceFile:
    url: str  # absolute, and without secrets: it names the file, but is not what opens it
    size: int
    version: str  # changes when the content may have
    modified: float  # of a local file, in seconds since the epoch
    skip: str = ""  # why a file that was met in a folder is not read
    given: str = field(default="", repr=False)  # the input that it was found by, with any secret
    path: str = field(default="", repr=False)  # on that input's file system
    # The name and value of its surest sign of change, such as its ETag, for workers to check.
    seal: tuple[str, str] | None = None
    reading: tuple[tuple[str, Any], ...] = ()  # settings of its own, such as its encoding
    # Set if the file is still being written: the spans of its last version, which is used instead.
    held: tuple[range | None, ...] = ()

    @cached_property
    def name(self) -> str:
        return file_name(self.url)

    @property
    def is_local(self) -> bool:
        return self.url.startswith("/")

    @property
    def inode(self) -> str:
        """Of a local file."""
        return self.version.rpartition(" ")[2]

    @contextmanager
    def open(self, read_ahead: int = READ_AHEAD) -> Iterator[IO[bytes]]:
        """Opens the file, and fails if it is not, from first byte to last, the one listed."""
        try:
            with self._checked(_locate(self.given)[0], read_ahead) as stream:
                yield stream
        except PermissionError:
            raise UserError(f"Cannot read {self.url}: permission denied.") from None
        except Exception as error:
            if isinstance(error, ValueError) and "support range requests" in str(error):
                raise UserError(
                    f"The server of {self.url} cannot send part of a file. Download it first."
                ) from None
            reason = http_refusal(error) or error
            if reason is error and (isinstance(error, OSError) or not is_storage_failure(error)):
                raise
            # A client's own error may hold the secret, and may not pickle on its way from a worker.
            raise OSError(masked(f"Cannot read {self.url}: {reason}", [self.given])) from None

    @contextmanager
    def _checked(self, fs: AbstractFileSystem, read_ahead: int) -> Iterator[IO[bytes]]:
        if self.held:  # what has been appended since is left out
            yield AbstractBufferedFile(fs, self.path, block_size=read_ahead, size=self.size)
            return
        try:
            with fs.open(self.path, "rb", block_size=read_ahead) as stream:
                yield stream
        finally:  # a change also explains whatever else went wrong while reading
            if not self._is_unchanged(fs):
                raise UserError(
                    f"{self.url} changed while it was being read. Run again once it is complete."
                )

    def _is_unchanged(self, fs: AbstractFileSystem) -> bool:
        # FTP knows a file from its folder's listing, too slow to fetch again for each small file.
        fs.invalidate_cache(self.path if self.size <= READ_AHEAD else None)
        try:
            info = fs.info(self.path)
            signs = local_signs(os.stat(self.path)) if self.is_local else remote_signs(info)
        except FileNotFoundError as error:
            if http_refusal(error):
                raise
            return False
        return not self.seal or (self.seal in signs.items() and (info["size"] or 0) == self.size)


def list_files(inputs: Sequence[str], exclude: str) -> list[SourceFile]:
    """Lists each file once: inputs in the order given, the files of each by path.

    Files under `exclude`, or in the output folder of another run, are left out.
    """
    fs, root = _locate(exclude)
    output = _url(exclude, fs, root, root).rstrip("/") + "/"
    files: dict[Hashable, SourceFile] = {}
    for given in inputs:
        found = [(key, file) for key, file in _expand(given) if not file.url.startswith(output)]
        if not found:
            raise UserError(
                f"{given} holds no input files. Name files that are outside any w2v output folder."
            )
        for key, file in found:
            files.setdefault(key, file)
    named = {file.url for file in files.values() if not file.skip}  # hidden, but asked for
    return [file for file in files.values() if not (file.skip and file.url in named)]


def file_systems(files: Iterable[SourceFile]) -> list[AbstractFileSystem]:
    """Those that the files are opened with."""
    return [_locate(given)[0] for given in {file.given for file in files}]


def _expand(given: str) -> Iterator[tuple[Hashable, SourceFile]]:
    """Yields files, each with a key that is the same however the file was reached."""
    try:
        fs, path = _connect(given)
        # `[2020] news.txt` is a name, and in an HTTP URL a question mark starts the query.
        is_pattern = has_magic(path.partition("?")[0] if "://" in path else path)
        is_pattern = is_pattern and not fs.exists(path)
        matches = fs.glob(path, detail=True) if is_pattern else {path: fs.info(path)}
        found = dict(_files_among(fs, matches, followed=set()))
    except UserError:
        raise
    except Exception as error:  # each file system has its own, such as for missing credentials
        raise _unlisted(given, error) from error
    if not matches:
        raise UserError(f"No file matches {given}. Check the pattern.")
    if path in found and found[path]["type"] != "file":
        raise UserError(f"{given} is a pipe, a device or a broken link. Give a regular file.")

    runs = tuple(p.removesuffix(RUN_MARKER) for p in found if p.endswith("/" + RUN_MARKER))
    if is_pattern:  # it can match the files of an output folder, and not the marker beside them
        fixed = PurePosixPath(re.split(r"[*?\[]", path)[0] + "x").parents
        folders = {folder for name in matches for folder in PurePosixPath(name).parents}
        marked = overlapped(lambda f: fs.exists(f"{f}/{RUN_MARKER}"), folders - {*fixed}, [fs])
        runs += tuple(f"{folder}/" for folder, is_run in marked.items() if is_run)

    def describe(name: str) -> tuple[Hashable, SourceFile] | None:
        info, url = found[name], _url(given, fs, path, name)
        skip = "" if info["type"] == "file" else NOT_TEXT
        named_part = posixpath.commonprefix([name + "/", path + "/"]).rfind("/")
        if is_hidden(name[named_part:]):
            skip = HIDDEN
        if skip:  # with no size or version, since a change to it changes nothing that is read
            return url, SourceFile(url, 0, "", 0, skip, given, name)
        if not url.startswith("/"):
            return _remote_file(url, given, name, fs.info(name) if info["size"] is None else info)
        with suppress(FileNotFoundError):  # removed in this very moment
            return _local_file(url, given, name)
        return None

    names = [name for name in sorted(found) if name == path or not name.startswith(runs)]
    # An object store's listing has each file's size and version. An HTTP index has only names.
    described = overlapped(describe, [name for name in names if found[name]["size"] is None], [fs])
    yield from filter(None, (described.get(name) or describe(name) for name in names))


def _unlisted(given: str, error: Exception) -> UserError:
    if isinstance(error, FileNotFoundError | NotADirectoryError) and not http_refusal(error):
        return UserError(f"{given} does not exist. Check the path.")
    reason = str(http_refusal(error) or error).rstrip(".")
    message = f"Cannot list {given}: {reason}. Check the address and your access to it."
    return UserError(masked(message, [given]))


def _local_file(url: str, given: str, path: str) -> tuple[Hashable, SourceFile]:
    stat = os.stat(path)
    signs = local_signs(stat)
    version, seal = " ".join(signs.values()), next(iter(signs.items()))
    file = SourceFile(url, stat.st_size, version, stat.st_mtime, "", given, path, seal)
    return (stat.st_dev, stat.st_ino or path, version), file


def _remote_file(url: str, given: str, path: str, info: Info) -> tuple[Hashable, SourceFile]:
    # A time proves nothing in an archive, which may give its members any, nor behind a signed URL,
    # where the token that we leave out may be all that tells two files apart.
    signs = trusted(remote_signs(info), with_times=not ("::" in url or is_signed(url)))
    version, seal = " ".join(signs.values()), next(iter(signs.items()), None)
    file = SourceFile(url, info["size"] or 0, version, 0, "", given, path, seal)
    if not signs:
        file = replace(file, version=_content_hash(file))
    return (url, file.size, file.version), file


def _content_hash(file: SourceFile) -> str:
    digest = xxhash.xxh3_128()
    with file.open() as stream:
        while block := stream.read(READ_AHEAD):
            digest.update(block)
    return digest.hexdigest()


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
        fs, path = url_to_fs(CACHES.sub("", require_whole(url)))
    except UserError:
        raise
    except (ImportError, TypeError, ValueError) as error:  # TypeError: a host is missing
        raise UserError(masked(f"Cannot open {url}: {error}", [url])) from error
    return fs, path


def _connect(url: str) -> tuple[AbstractFileSystem, str]:
    """Like `_locate`, but reconnects: a server closes a connection that idles between updates."""
    fs, path = _locate(url)
    if fs.cachable and not fs.async_impl and not isinstance(fs, LocalFileSystem):
        fs.clear_instance_cache()
        fs, path = _locate(url)
    fs.invalidate_cache()
    return fs, path


def _url(given: str, fs: AbstractFileSystem, root: str, path: str) -> str:
    """The public URL of `path`, which was found by `given`, whose own path is `root`."""
    if isinstance(fs, LocalFileSystem):
        return posixpath.normpath(path)
    # In a chain such as zip://*.txt::s3://bucket/a.zip, each file's URL needs the outer links.
    link, *outer = CACHES.sub("", given).split("::")
    scheme, _, rest = link.partition("://")
    if root == link or root.strip("/") == rest.strip("/"):
        link = fs.unstrip_protocol(path)
    else:  # the path has lost its host, and on Azure has gained the container's name
        host, _, tail = rest.partition("/")
        container = root.strip("/").removesuffix(tail.partition("?")[0].strip("/"))
        link = f"{scheme}://{host}/{path.lstrip('/').removeprefix(container).lstrip('/')}"
    return public("::".join([link, *outer]))
