"""NumPy arrays as .npy bytes, never pickled."""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass
from tokenize import TokenError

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
    """A view of `data`. Unlike `np.load`, it allocates nothing on the word of the header."""
    header = io.BytesIO(data[:LONGEST_HEADER])
    try:
        is_first_version = npy.read_magic(header) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, is_fortran, dtype = read_header(header)
    except (ValueError, SyntaxError, TypeError, TokenError) as error:
        raise UserError(f"{source} is not a .npy file ({error}). Export it again.") from None
    if min(shape, default=0) < 0 or dtype.hasobject or not dtype.itemsize:
        raise UserError(f"{source} holds {dtype} of the shape {shape}. Save a matrix of floats.")
    expected, found = math.prod(shape) * dtype.itemsize, len(data) - header.tell()
    if found != expected:
        raise UserError(
            f"{source} should hold {' × '.join(map(str, shape))} numbers in {expected} bytes, "
            f"but has {found} bytes. Copy or export it again."
        )
    numbers = np.frombuffer(data, dtype, offset=header.tell())
    return numbers.reshape(shape, order="F" if is_fortran else "C")


def from_npy(data: Bytes, source: str = "A stored array") -> np.ndarray:
    return view_npy(data, source).copy()
