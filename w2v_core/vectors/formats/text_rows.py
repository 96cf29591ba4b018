"""Lines of `key number number ...`, to and from arrays.

Arrow's CSV code converts the numbers, about ten times faster than NumPy does line by line. It
needs regular lines, so a block with an odd one is read again slowly, to accept or to name it.
"""

import numpy as np

from w2v_core.errors import UserError
from w2v_core.vectors.formats.streams import Url

Rows = tuple[list[bytes], np.ndarray]
SMALL_BLOCK = 2**19  # bytes that NumPy reads in the time that importing Arrow takes


def format_numbers(vectors: np.ndarray) -> list[bytes]:
    """Each row in the fewest digits that read back as the same floats."""
    import pyarrow as pa
    from pyarrow import csv

    columns = pa.table({str(index): column for index, column in enumerate(vectors.T)})
    sink = pa.BufferOutputStream()
    csv.write_csv(columns, sink, csv.WriteOptions(include_header=False, delimiter=" "))
    return list(sink.getvalue().to_pybytes().splitlines())


def count_numbers(first_line: bytes, url: Url) -> int:
    """The vector size of a file that has no header."""
    if b"\r" in first_line.rstrip():
        raise UserError(f"{url} is binary, or ends its lines with CR alone. Save it with LF.")
    fields = first_line.split()[1:]
    size = next(
        (n for n, field in enumerate(reversed(fields)) if not _is_number(field)), len(fields)
    )
    if not size:
        raise UserError(
            f"{url}, line 1: expected a row count and a size, or a key and its numbers, with "
            "spaces between them. Give a vector file; a binary one must be named .bin."
        )
    return size


def parse(block: bytes, size: int, url: Url, first_line_number: int) -> Rows:
    regular = _parse_regular(block, size) if len(block) > SMALL_BLOCK else None
    return regular or _parse_carefully(block, size, url, first_line_number)


def _parse_regular(block: bytes, size: int) -> Rows | None:
    import pyarrow as pa
    from pyarrow import csv

    numbers = [str(index) for index in range(size)]
    types = {"key": pa.binary()} | dict.fromkeys(numbers, pa.float32())
    if block[: block.find(b"\n")].rstrip(b"\r").endswith(b" "):  # as word2vec.c and fastText write
        types["nothing"] = pa.binary(0)
    try:
        table = csv.read_csv(
            pa.py_buffer(b"\n" + block),  # or Arrow would take a BOM off the first key
            csv.ReadOptions(column_names=list(types)),
            csv.ParseOptions(delimiter=" ", quote_char=False),
            csv.ConvertOptions(column_types=types, null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
    batches = table.select(numbers).to_batches()
    matrices = [np.asarray(batch.to_tensor()) for batch in batches if len(batch)]
    return (table["key"].to_pylist(), np.concatenate(matrices)) if matrices else None


def _parse_carefully(block: bytes, size: int, url: Url, first_line_number: int) -> Rows:
    """Also takes tabs, runs of spaces, and keys with spaces inside, which GloVe has."""
    keys, rows = [], []
    for number, line in enumerate(block.split(b"\n"), first_line_number):
        fields = line.rsplit(None, size)
        if not fields:
            continue
        if len(fields) == size and line.startswith(b" "):
            fields.insert(0, b"")
        key, *numbers = fields
        surplus = key.split()[1:]
        if len(numbers) < size or (surplus and _is_number(surplus[-1])):
            raise UserError(
                f"{url}, line {number}: expected {size} numbers, found "
                f"{len(numbers) + len(surplus)}. Correct the line, or copy the file again."
            )
        try:
            with np.errstate(over="ignore"):  # infinity is refused later, by key
                rows.append(np.array(numbers, np.float32))
        except ValueError:
            word = next(field for field in numbers if not _is_number(field))
            raise UserError(
                f"{url}, line {number}: {word[:20].decode(errors='replace')!r} is not a number. "
                "Correct it, or name the file .bin if it is binary."
            ) from None
        keys.append(key)
    return keys, np.array(rows, np.float32)


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True
