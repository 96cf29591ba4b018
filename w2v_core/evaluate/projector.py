"""Files for TensorBoard's embedding projector. They are plain text, so need no TensorFlow."""

import numpy as np

from w2v_core.store.files import Store
from w2v_core.vectors.cells import as_text
from w2v_core.vectors.formats.streams import replacing
from w2v_core.vectors.table import Key, VectorTable

MOST_WORDS = 100_000  # the projector shows no more
VECTORS, METADATA, CONFIG = FILES = "vectors.tsv", "metadata.tsv", "projector_config.pbtxt"
_ESCAPES = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r"})


def write_projector(vectors: VectorTable, folder: Store) -> int:
    """Writes the most frequent words, and returns how many they are."""
    rows = vectors.rows_by_count()[:MOST_WORDS]
    counts = np.zeros(len(vectors), int) if vectors.counts is None else vectors.counts
    with replacing(f"{folder.url}/{VECTORS}") as file:
        np.savetxt(file, vectors.vectors[rows], fmt="%.5g", delimiter="\t")
    lines = (f"{_label(vectors.index_to_key[row])}\t{counts[row]}\n" for row in rows)
    folder.write(METADATA, "".join(["word\tcount\n", *lines]).encode())
    config = (
        f'embeddings {{\n  tensor_name: "words"\n  tensor_path: "{VECTORS}"\n'
        f'  metadata_path: "{METADATA}"\n}}\n'
    )
    folder.write(CONFIG, config.encode())
    return len(rows)


def _label(key: Key) -> str:
    """The projector knows no quoting."""
    return as_text(key).translate(_ESCAPES)
