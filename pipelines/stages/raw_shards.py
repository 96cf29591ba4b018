"""Cuts what a reader yields into shards, which can travel to another worker to be cleaned."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from pipelines.readers import Note, Rows, Sequences, SetAside, Texts
from pipelines.readers.pieces import Piece

SHARD_BYTES = 6 << 20  # above a unit's usual size, so that most units make one shard

# A row is a piece. Raw text can hold lone surrogates, which Arrow's strings cannot.
_PIECES = pa.schema(
    {
        "kind": pa.string(),
        "label": pa.binary(),  # a source, a place or a message
        "reason": pa.string(),
        "text": pa.large_binary(),
        "numbers": pa.list_(pa.int64()),
        "tokens": pa.list_(pa.list_(pa.string())),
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
        case Texts(source, numbers, texts):
            text = _encoded("\n".join(texts))
            return {"kind": "texts", "label": _encoded(source), "numbers": numbers, "text": text}
        case Sequences(source, tokens):
            tokens = tokens.cast(pa.list_(pa.string()))
            return {"kind": "sequences", "label": _encoded(source), "tokens": tokens}
        case SetAside(place, reason, raw):
            return {
                "kind": "aside",
                "label": _encoded(place),
                "reason": reason,
                "text": _encoded(raw),
            }
        case Note(message):
            return {"kind": "note", "label": _encoded(message)}
    raise TypeError(piece)


def unpack(table: pa.Table) -> Iterator[Piece]:
    for index, row in enumerate(table.drop_columns("tokens").to_pylist()):
        label, text = (_decoded(row[name] or b"") for name in ("label", "text"))
        match row["kind"]:
            case "texts":
                yield Texts(label, row["numbers"], text.split("\n") if row["numbers"] else [])
            case "sequences":
                yield Sequences(label, table["tokens"][index].values)
            case "aside":
                yield SetAside(label, row["reason"], text)
            case "note":
                yield Note(label)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogatepass")
