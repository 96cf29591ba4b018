"""A folder whose files appear whole or not at all, and are checked whenever they are read."""

import glob
import json
import os
import posixpath
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Self, TypedDict

import fsspec
import xxhash
from fsspec.implementations.local import LocalFileSystem

from w2v_core.errors import DamagedError, UserError
from w2v_core.store.drafts import Drafts
from w2v_core.store.lease import confirm_leases

FORMAT_VERSION = 2
Bytes = bytes | bytearray | memoryview
Content = Bytes | Iterable[Bytes]  # whole, or in pieces that can be gone through again


def _pieces(content: Content) -> Iterable[Bytes]:
    return [content] if isinstance(content, Bytes) else content


def checksum(data: Bytes) -> str:
    return xxhash.xxh3_64_hexdigest(data)


def fingerprint(*values: Any) -> str:
    """Names a computation by everything that it depends on, given as JSON values."""
    return xxhash.xxh3_128_hexdigest(json.dumps(values, sort_keys=True).encode())[:24]


class FileJson(TypedDict):
    name: str
    size: int
    checksum: str


@dataclass(frozen=True, slots=True)
class StoredFile:
    name: str  # relative to the store
    size: int
    checksum: str

    @classmethod
    def of(cls, name: str, content: Content) -> Self:
        size, digest = 0, xxhash.xxh3_64()
        for piece in _pieces(content):
            size += memoryview(piece).nbytes
            digest.update(piece)
        return cls(name, size, digest.hexdigest())

    def to_json(self) -> FileJson:
        return {"name": self.name, "size": self.size, "checksum": self.checksum}


def sealed(body: dict[str, Any], indent: int | None = 1) -> bytes:
    """A JSON document that carries the format version and its own checksum."""
    document = {**body, "format": FORMAT_VERSION}
    return json.dumps(document | {"checksum": fingerprint(document)}, indent=indent).encode()


def unsealed(data: bytes, url: str) -> dict[str, Any]:
    try:
        document: dict[str, Any] = json.loads(data)
        intact = document.pop("checksum") == fingerprint(document)
    except (ValueError, KeyError, TypeError, AttributeError):
        intact = False
    if not intact:
        raise DamagedError(f"{url} is damaged: its checksum has changed.")
    if (version := document.pop("format")) > FORMAT_VERSION:
        raise UserError(f"{url} has format {version}, from a newer w2v. Upgrade w2v.")
    return document


class Store:
    """A folder on any fsspec file system. It pickles as its URL, so workers can be handed one."""

    def __init__(self, url: str | os.PathLike[str]) -> None:
        try:
            self.fs, self.root = fsspec.core.url_to_fs(os.fspath(url))
            if self.fs.async_impl:  # an object store, whose cached listings would give old sizes
                self.fs, _ = fsspec.core.url_to_fs(os.fspath(url), use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise UserError(f"Cannot open {url}: {error}") from error
        self.is_local = isinstance(self.fs, LocalFileSystem)
        self.url: str = self.root if self.is_local else os.fspath(url).rstrip("/")

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.url,)

    def __truediv__(self, name: str) -> "Store":
        return Store(f"{self.url}/{name}")

    def path(self, name: str) -> str:
        """The file system's path for `name`. Names come from stored manifests, so are checked."""
        relative = PurePosixPath(name.replace("\\", "/"))
        if relative.is_absolute() or ".." in relative.parts:
            raise DamagedError(f"{self.url} refers to {name}, outside itself. Build it again.")
        return posixpath.join(self.root, name)

    def write(self, name: str, data: Content, *, durable: bool = False) -> StoredFile:
        """Replaces a file atomically. `durable` is for files that no rerun could rebuild."""
        self.write_all({name: data}, durable=durable)
        return StoredFile.of(name, data)

    def write_all(self, files: Mapping[str, Content], *, durable: bool = False) -> None:
        """Replaces files in order. Once the first is replaced, the others or their drafts exist."""
        paths = {self.path(name): _pieces(content) for name, content in files.items()}
        # An object appears only once its upload is complete, so the first needs no draft.
        direct = None if self.is_local else next(iter(paths))
        with Drafts(self.fs, durable=durable) as drafts:
            for path in filter(lambda path: path != direct, paths):
                with drafts.open(path) as file:
                    file.writelines(paths[path])
            if direct:
                confirm_leases(self.fs, direct)
                self.fs.pipe_file(direct, b"".join(paths[direct]))
                confirm_leases(self.fs, direct)  # the upload may have outlasted the lease

    def read(self, file: StoredFile) -> bytes:
        try:
            data: bytes = self.fs.cat_file(self.path(file.name))
        except FileNotFoundError:
            raise DamagedError(f"{self.url}/{file.name} is missing.") from None
        self.verify(file, data)
        return data

    def verify(self, file: StoredFile, data: Bytes) -> None:
        if checksum(data) != file.checksum:
            raise DamagedError(f"{self.url}/{file.name} is damaged: its checksum has changed.")

    def write_json(self, name: str, body: dict[str, Any], *, durable: bool = False) -> None:
        self.write(name, sealed(body), durable=durable)

    def read_json(self, name: str) -> dict[str, Any] | None:
        """Reads what `write_json` wrote, or None if there is no such file."""
        try:
            return unsealed(self.fs.cat_file(self.path(name)), f"{self.url}/{name}")
        except (FileNotFoundError, NotADirectoryError):
            return None

    def sizes(self, folder: str = "") -> dict[str, int]:
        """The size of every file under `folder`, by name."""
        self.fs.invalidate_cache()
        found = self.fs.find(self.path(folder), detail=True)
        root = self.root.rstrip("/") + "/"
        return {path.removeprefix(root): info["size"] for path, info in found.items()}

    def sync(self) -> None:
        """Makes every file outlast a power cut, as if it had been written `durable`."""
        for name in self.sizes() if self.is_local else ():
            with open(self.path(name), "rb") as file:
                os.fsync(file.fileno())

    def remove(self, *names: str) -> None:
        def remove_one(name: str) -> None:
            with suppress(FileNotFoundError):
                self.fs.rm_file(self.path(name))

        if names:
            confirm_leases(self.fs, self.path(names[0]))
        self.for_each(remove_one, names)

    def remove_unused(self, names: Collection[str]) -> None:
        """Like `remove`, a thousand to a request on S3, which then reports no file that stays."""
        paths = [self.path(name) for name in names]
        if not (paths and self.fs.async_impl) or any(map(glob.has_magic, paths)):
            self.remove(*names)  # `rm` would take a folder named `v[1]` for a pattern
            return
        confirm_leases(self.fs, paths[0])
        with suppress(FileNotFoundError):
            self.fs.rm(paths)

    def for_each(self, action: Callable[[str], None], names: Iterable[str]) -> None:
        """Overlaps the round trips, which are most of the time that a small object takes."""
        with ThreadPoolExecutor(32) as pool:
            list(map(action, names) if self.is_local else pool.map(action, names))
