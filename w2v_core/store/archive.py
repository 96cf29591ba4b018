"""One file that holds a JSON header and some arrays: a .npz, whose zip checks each of them."""

import io
import json
import os
import posixpath
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from w2v_core.errors import UserError
from w2v_core.store.files import FORMAT_VERSION, Store

_HEADER = "header"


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
    file = Store(url)
    try:
        with np.load(io.BytesIO(file.fs.cat_file(file.root)), allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays.pop(_HEADER).tobytes())
    except (ValueError, KeyError, EOFError, IsADirectoryError, zipfile.BadZipFile):
        raise UserError(
            f"{url} is damaged, or was not written by this `Word2Vec.save`. Open vector files and "
            "run folders with `KeyedVectors.load`. A model that gensim saved is a pickle: export "
            "its vectors there, with `save_word2vec_format`."
        ) from None
    if header["format"] > FORMAT_VERSION:
        raise UserError(f"{url} has format {header['format']}, from a newer w2v. Upgrade w2v.")
    return header, arrays
