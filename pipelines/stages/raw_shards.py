"""Cuts what a reader yields into shards, which can travel to another worker to be cleaned."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from pipelines.readers import Note, Rows, Sequences, SetAside, Texts
from pipelines.readers.pieces import Piece
from w2v_core.store.tables import from_bytes, to_bytes

SHARD_BYTES = 6 << 20  # above a unit's usual size, so that most units make one shard

# A row is a piece. Raw text can hold lone surrogates, which Arrow's strings cannot.
_PIECES = pa.schema(
    {
        "kind": pa.string(),
        "label": pa.binary(),  # a source, a place or a message
        "reason": pa.string(),
        "content": pa.large_binary(),  # text, or a table of tokens
        "numbers": pa.list_(pa.int64()),
    }
)


class ShardCutter:
    """Goes by the size before cleaning, which is known wherever the cleaning is done."""

    def __init__(self) -> None:
        self.number, self._bytes = 0, 0

    def add(self, piece: Piece) -> int | None:
        """The number of the shard that ends with this piece, if one does."""
        self._bytes += _size(piece)
        if self._bytes < SHARD_BYTES:
            return None
        self.number, self._bytes = self.number + 1, 0
        return self.number - 1


def _size(piece: Piece) -> int:
    match piece:
        case Texts():
            return len(_encoded("\n".join(piece.texts)))
        case Sequences():
            return int(piece.tokens.nbytes)
        case Rows():
            return int(piece.table.nbytes)
        case SetAside():
            return len(piece.text)
    return 0


def pack(pieces: Sequence[Piece]) -> pa.Table:
    """Any pieces but `Rows`, which need no cleaning."""
    return pa.Table.from_pylist(list(map(_row, pieces)), _PIECES)


def _row(piece: Piece) -> dict[str, object]:
    match piece:
        case Texts(label, numbers, texts):
            row = {"kind": "texts", "numbers": numbers, "content": _encoded("\n".join(texts))}
        case Sequences(label, tokens):
            row = {"kind": "sequences", "content": to_bytes(pa.table({"tokens": tokens}), None)}
        case SetAside(label, reason, text):
            row = {"kind": "aside", "reason": reason, "content": _encoded(text)}
        case Note(label):
            row = {"kind": "note"}
        case _:
            raise TypeError(piece)
    return {**row, "label": _encoded(label)}


def unpack(table: pa.Table) -> Iterator[Piece]:
    for row in table.to_pylist():
        label, content = _decoded(row["label"]), row["content"]
        match row["kind"]:
            case "texts":
                yield Texts(label, row["numbers"], _decoded(content).split("\n"))
            case "sequences":
                yield Sequences(label, from_bytes(content)["tokens"].combine_chunks())
            case "aside":
                yield SetAside(label, row["reason"], _decoded(content))
            case "note":
                yield Note(label)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogatepass")
