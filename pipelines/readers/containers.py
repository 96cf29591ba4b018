"""Unpacks compressed files and archives, which are known by their first bytes, not their names."""

import bz2
import gzip
import io
import lzma
import posixpath
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Any

from pipelines.readers import limits
from pipelines.readers.listing import SourceFile, is_hidden
from pipelines.readers.pieces import HIDDEN, NOT_TEXT, SetAside
from w2v_core.errors import UserError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.open,
}
COMPRESSED_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd")
ZIP, TAR = rb"PK(?:\x03\x04|\x05\x06)", rb"(?s).{257}ustar[\0 ]"
OFFICE_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}  # zips that are one document
BROKEN = (
    EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zstd.ZstdError,
    zipfile.BadZipFile, tarfile.TarError, NotImplementedError, UnicodeDecodeError,
)  # fmt: skip


class Document:
    """The bytes of a file or an archive member, with a look at the first block."""

    def __init__(
        self, label: str, name: str, stream: IO[bytes], outer: "Document | None" = None
    ) -> None:
        self.label = label  # such as /a/x.zip!/b.csv
        self.name = name.lower()  # without the suffixes of the compressions already undone
        self.stream = stream
        self.file: Document = outer.file if outer else self
        self.depth: int = outer.depth + 1 if outer else 0
        self.unpacked_bytes = 0
        if self.depth > limits.MAX_CONTAINER_DEPTH:
            raise limits.too_deep(label, limits.MAX_CONTAINER_DEPTH)
        self.head = self._pull(limits.BLOCK_BYTES)
        self._unread = io.BytesIO(self.head)

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.name)[1]

    @property
    def is_container(self) -> bool:
        return any(re.match(magic, self.head) for magic in (*COMPRESSIONS, ZIP, TAR))

    def read(self, size: int) -> bytes:
        data = self._unread.read(size)
        return data + self._pull(size - len(data)) if len(data) < size else data

    def blocks(self) -> Iterator[bytes]:
        return iter(lambda: self.read(limits.BLOCK_BYTES), b"")

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """For formats whose index is at their end. One inside a container goes through the disk."""
        if self.file is self:
            yield self.stream
            return
        with TemporaryFile() as copy:
            copy.writelines(self.blocks())
            yield copy

    def _pull(self, size: int) -> bytes:
        if self.file is self:
            data = self.stream.read(size)
            # An HTTP stream gives what has arrived, which may be too little to know a format by.
            while len(data) < size and (more := self.stream.read(size - len(data))):
                data += more
            return data
        try:
            data = self.stream.read(size)
        except (*BROKEN, OSError) as error:
            if getattr(error, "errno", None):  # from storage; bz2's complaints have no errno
                raise
            raise _broken(self.label, error) from error
        self.file._account_for(len(data))
        return data

    def _account_for(self, unpacked_bytes: int) -> None:
        self.unpacked_bytes += unpacked_bytes
        allowed = max(limits.RATIO_FREE_BYTES, limits.MAX_RATIO * self.stream.tell())
        if self.unpacked_bytes > allowed:
            raise UserError(
                f"{self.label} unpacks to more than {limits.MAX_RATIO} times its size, which real "
                "text does not. If you trust it, unpack it first."
            )


def unpack(document: Document) -> Iterator[Document | SetAside]:
    """Yields the plain documents inside, in stored order. Read each before taking the next."""
    if not document.is_container:
        yield document
        return
    try:
        for inner in _contents(document):
            yield from unpack(inner) if isinstance(inner, Document) else [inner]
    except BROKEN as error:
        raise _broken(document.label, error) from error


def documents(file: SourceFile) -> Generator[Document, None, None]:
    """The plain documents of a file, without what `unpack` sets aside."""
    with file.open() as stream:
        found = unpack(Document(file.url, file.name, stream))
        yield from (document for document in found if isinstance(document, Document))


def _contents(outer: Document) -> Iterator[Document | SetAside]:
    for magic, decompress in COMPRESSIONS.items():
        if re.match(magic, outer.head):
            is_named = outer.suffix in COMPRESSED_SUFFIXES
            name = outer.name.removesuffix(outer.suffix) if is_named else outer.name
            yield Document(outer.label, name, decompress(outer), outer)
            return
    yield from _zip_members(outer) if re.match(ZIP, outer.head) else _tar_members(outer)


def _zip_members(outer: Document) -> Iterator[Document | SetAside]:
    with outer.seekable() as file, zipfile.ZipFile(file) as archive:
        if OFFICE_PARTS.intersection(archive.namelist()):
            yield SetAside(outer.label, NOT_TEXT, "an office document; save it as text or CSV")
            return
        for member in archive.infolist():
            if member.filename.endswith("/"):
                continue
            if member.header_offset < 0:
                raise zipfile.BadZipFile("its start is missing")
            try:
                stream = archive.open(member)
            except RuntimeError as error:  # a password, or a method such as Deflate64
                raise UserError(f"Cannot unpack {outer.label}: {error}. Unpack it first.") from None
            with stream:
                yield _member(outer, member.filename, stream)


def _tar_members(outer: Document) -> Iterator[Document | SetAside]:
    source: Any = outer  # a tar read as a stream needs only `read`
    with tarfile.open(fileobj=source, mode="r|", tarinfo=_WholeHeader) as archive:
        for member in archive:
            if member.isfile() and (stream := archive.extractfile(member)):
                yield _member(outer, member.name, stream)
            elif not member.isdir():
                yield SetAside(f"{outer.label}!/{member.name}", NOT_TEXT, "a link or a device")
    for _ in outer.blocks():  # a compression's checksum is checked only at its end
        pass


class _WholeHeader(tarfile.TarInfo):
    """tarfile takes a missing or damaged header for the end of the archive. This one objects."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":  # the proper end; tarfile's own name
                raise
            raise tarfile.ReadError(error) from None


def _member(outer: Document, name: str, stream: IO[bytes]) -> Document | SetAside:
    label = f"{outer.label}!/{name.removeprefix('./')}"
    if ".." in PurePosixPath(name).parts or name.startswith("/"):
        raise UserError(f"{label} points outside its archive. Pack it again with relative paths.")
    return SetAside(label, HIDDEN, "") if is_hidden(name) else Document(label, name, stream, outer)


def _broken(label: str, error: Exception) -> UserError:
    return UserError(f"{label} is truncated or damaged ({error}). Copy or download it again.")
