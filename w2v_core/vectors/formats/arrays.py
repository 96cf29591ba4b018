"""The `.npy` matrix and the JSON vocabulary, of which model folders and `.npy` exports consist."""

import json
import operator
from contextlib import suppress

import numpy as np

from w2v_core.errors import UserError
from w2v_core.store.arrays import Npy, view_npy
from w2v_core.store.files import Bytes, Store
from w2v_core.vectors.formats.streams import Url, reading, replacing, split_suffix
from w2v_core.vectors.table import Contents, VectorTable


def write(url: Url, table: VectorTable) -> None:
    """Writes `NAME.npy` and `NAME.vocab.json`."""
    with replacing(_vocabulary_url(url)) as vocabulary, replacing(url) as matrix:
        vocabulary.write(encode_vocabulary(table))
        matrix.writelines(Npy(table.vectors))
        # The new matrix arrives first, and must never be read with the old keys.
        old = Store(_vocabulary_url(url))
        with suppress(FileNotFoundError):
            old.fs.rm_file(old.root)


def read(url: Url) -> Contents:
    with reading(url) as file:
        matrix = decode_matrix(bytearray(file.read()), str(url))
    with reading(_vocabulary_url(url)) as file:
        return decode_vocabulary(file.read(), _vocabulary_url(url), matrix)


def decode_matrix(data: Bytes, url: str) -> np.ndarray:
    matrix = view_npy(data, url)
    if matrix.ndim != 2 or matrix.dtype.kind != "f":
        raise UserError(
            f"{url} holds {matrix.dtype} of the shape {matrix.shape}. Save a matrix of floats."
        )
    return matrix


def encode_vocabulary(table: VectorTable) -> bytes:
    """JSON, since it keeps any string, and keeps 1 apart from "1"."""
    attributes = {name: values.tolist() for name, values in table.expandos.items()}
    body = {"keys": table.index_to_key, "attributes": attributes}
    text = json.dumps(body, ensure_ascii=False, default=operator.index)  # for NumPy integers
    return text.encode(errors="surrogatepass")


def decode_vocabulary(data: Bytes, url: str, matrix: np.ndarray) -> Contents:
    try:
        body = json.loads(bytes(data))
        keys = body["keys"]
        attributes = {name: np.array(v) for name, v in body.get("attributes", {}).items()}
        sound = isinstance(keys, list) and set(map(type, keys)) <= {str, int}
        sound &= all(len(values) == len(keys) for values in attributes.values())
    except (ValueError, KeyError, TypeError, AttributeError):
        sound = False
    if not sound:
        raise UserError(f'{url} should be JSON such as {{"keys": ["a", "b"]}}. Export it again.')
    if len(keys) != len(matrix):
        raise UserError(f"{url}: expected {len(matrix)} keys, found {len(keys)}. Export it again.")
    return Contents(keys, matrix, attributes)


def _vocabulary_url(url: Url) -> str:
    return f"{split_suffix(url)[0]}.vocab.json"
