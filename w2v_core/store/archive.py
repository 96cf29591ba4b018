"""One file that holds a JSON header and some arrays: a .npz, whose zip checks each of them."""

import io
import json
import os
import posixpath
import zipfile
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from w2v_core.errors import UserError
from w2v_core.store.arrays import from_npy
from w2v_core.store.files import FORMAT_VERSION, Store
from w2v_core.store.rereading import stamp, undisturbed

_HEADER = "header"
_UNREADABLE = (ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile)


def write_archive(
    url: str | os.PathLike[str], header: dict[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    text = json.dumps(header | {"format": FORMAT_VERSION}, default=np.generic.item)
    buffer = io.BytesIO()
    np.savez(
        buffer, allow_pickle=False, **arrays, **{_HEADER: np.frombuffer(text.encode(), np.uint8)}
    )
    folder, name = posixpath.split(os.fspath(url))
    Store(folder or ".").write(name, buffer.getbuffer(), durable=True)


def read_archive(url: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    file = Store(url)  # a large object is fetched in ranges, which may be of two versions
    return undisturbed(partial(_read_archive, file), partial(stamp, file.fs, file.root))


def _read_archive(file: Store) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    url = file.url
    try:
        arrays = _arrays(file.fs.cat_file(file.root))
        header = json.loads(arrays.pop(_HEADER).tobytes())
        is_newer = header["format"] > FORMAT_VERSION
    except (*_UNREADABLE, IsADirectoryError):
        raise UserError(
            f"{url} is damaged, or was not written by this `Word2Vec.save`. Open vector files and "
            "run folders with `KeyedVectors.load`. A model that gensim saved is a pickle: export "
            "its vectors there, with `save_word2vec_format`."
        ) from None
    if is_newer:
        raise UserError(f"{url} has format {header['format']}, from a newer w2v. Upgrade w2v.")
    return header, arrays


def _arrays(data: bytes) -> dict[str, np.ndarray]:
    """Takes no more memory than the file's size warrants, whatever the file claims."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if any(m.compress_type for m in members) or sum(m.file_size for m in members) > len(data):
            raise zipfile.BadZipFile
        return {m.filename.removesuffix(".npy"): from_npy(archive.read(m)) for m in members}
