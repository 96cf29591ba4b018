"""NumPy arrays as .npy bytes, never pickled."""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass
from tokenize import TokenError
from typing import BinaryIO, Literal

import numpy as np
from numpy.lib import format as npy

from w2v_core.errors import UserError
from w2v_core.store.files import Bytes

LONGEST_HEADER = 2**16
PIECE_BYTES = 2**19  # stays in a core's cache


@dataclass(frozen=True)
class Npy:
    """The bytes that `np.save` would write, in pieces, so that no copy of a table is ever held."""

    array: np.ndarray

    def __iter__(self) -> Iterator[Bytes]:
        header, rows = io.BytesIO(), np.atleast_1d(self.array)
        described = {"descr": rows.dtype.str, "fortran_order": False, "shape": self.array.shape}
        npy.write_array_header_1_0(header, described)
        yield header.getvalue()
        step = max(PIECE_BYTES // max(rows[:1].nbytes, 1), 1)
        for start in range(0, len(rows), step):
            yield rows[start : start + step].ravel().view(np.uint8).data


def view_npy(data: Bytes, source: str) -> np.ndarray:
    """The array in `data`, without a copy. Errors name `source`.

    `np.load` allocates whatever size the header claims. This checks it against the data.
    """
    header = io.BytesIO(data[:LONGEST_HEADER])
    shape, order, dtype = _read_header(header, source)
    expected, found = math.prod(shape) * dtype.itemsize, len(data) - header.tell()
    if found != expected:
        raise UserError(
            f"{source} should hold {' × '.join(map(str, shape))} numbers in {expected} bytes, "
            f"but has {found} bytes. Copy or export it again."
        )
    return np.frombuffer(data, dtype, offset=header.tell()).reshape(shape, order=order)


def from_npy(data: Bytes, source: str = "A stored array") -> np.ndarray:
    return view_npy(data, source).copy()


def read_first_rows(file: BinaryIO, count: int, source: str) -> np.ndarray:
    """Up to `count` rows of a matrix that `Npy` wrote, without reading the rest of the file."""
    (rows, size), _, dtype = _read_header(file, source)
    rows = min(rows, count)
    return np.frombuffer(file.read(rows * size * dtype.itemsize), dtype).reshape(rows, size)


def _read_header(
    file: BinaryIO, source: str
) -> tuple[tuple[int, ...], Literal["C", "F"], np.dtype]:
    """The shape, order and type of the array. Leaves `file` at its first number."""
    try:
        is_first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, is_fortran, dtype = read_header(file)
    except (ValueError, SyntaxError, TypeError, TokenError) as error:
        raise UserError(f"{source} is not a .npy file ({error}). Export it again.") from None
    if min(shape, default=0) < 0 or dtype.hasobject or not dtype.itemsize:
        raise UserError(f"{source} holds {dtype} of the shape {shape}. Save a matrix of floats.")
    return shape, "F" if is_fortran else "C", dtype
