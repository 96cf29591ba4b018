"""The `.npy` matrix and the JSON vocabulary, of which model folders and `.npy` exports consist."""

import json
import time

import numpy as np

from w2v_core.errors import UserError
from w2v_core.store.arrays import Npy, view_npy
from w2v_core.store.drafts import Drafts, drafts_of
from w2v_core.store.files import Bytes, Store
from w2v_core.store.keys import from_json, to_json
from w2v_core.store.rereading import stamp, undisturbed
from w2v_core.vectors.formats.streams import Url, drafting, reading, split_suffix
from w2v_core.vectors.table import Contents, VectorTable

SWAP_SECONDS = 10.0  # that a reader waits for a writer to move the keys in after the matrix


def write(url: Url, table: VectorTable) -> None:
    """Writes `NAME.npy` and `NAME.vocab.json`."""
    keys = Store(vocabulary_url(url))
    with Drafts(keys.fs) as drafts:
        with drafting(drafts, url) as file:
            file.writelines(Npy(table.vectors))
        with drafting(drafts, keys.url) as file:
            file.write(encode_vocabulary(table))
        drafts.withdraw(keys.root)  # the new matrix must never be read with the old keys


def read(url: Url) -> Contents:
    keys = Store(vocabulary_url(url))

    def state() -> object:
        deadline = time.monotonic() + SWAP_SECONDS
        while not stamp(keys.fs, keys.root) and drafts_of(keys.fs, keys.root):
            if time.monotonic() > deadline:
                raise UserError(f"{keys.url} is missing: its export did not end. Export it again.")
            time.sleep(0.01)
        return stamp(keys.fs, keys.root)

    def read_pair() -> Contents:
        before = state()
        with reading(url) as file:
            matrix = decode_matrix(bytearray(file.read()), str(url))
        with reading(vocabulary_url(url)) as file:
            vocabulary = file.read()
        if stamp(keys.fs, keys.root) != before:
            raise UserError(f"{url} is replaced faster than it can be read. Try again later.")
        return decode_vocabulary(vocabulary, vocabulary_url(url), matrix)

    return undisturbed(
        read_pair, lambda: (stamp(keys.fs, keys.root), drafts_of(keys.fs, keys.root))
    )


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
    keys = table.index_to_key
    is_plain = set(map(type, keys)) <= {str, int}
    body = {"keys": keys if is_plain else list(map(to_json, keys)), "attributes": attributes}
    text = json.dumps(body, ensure_ascii=False)
    return text.encode(errors="surrogatepass")


def decode_vocabulary(data: Bytes, url: str, matrix: np.ndarray) -> Contents:
    try:
        body = json.loads(bytes(data))
        keys = body["keys"]
        attributes = {name: np.array(v) for name, v in body.get("attributes", {}).items()}
        sound = isinstance(keys, list)
        if not set(map(type, keys)) <= {str, int}:
            keys = list(map(from_json, keys))
        sound &= all(len(values) == len(keys) for values in attributes.values())
    except (ValueError, KeyError, TypeError, AttributeError):
        sound = False
    if not sound:
        raise UserError(f'{url} should be JSON such as {{"keys": ["a", "b"]}}. Export it again.')
    if len(keys) != len(matrix):
        raise UserError(f"{url}: expected {len(matrix)} keys, found {len(keys)}. Export it again.")
    return Contents(keys, matrix, attributes)


def vocabulary_url(url: Url) -> str:
    return f"{split_suffix(url)[0]}.vocab.json"
