"""NumPy arrays as .npy bytes, never pickled."""

import io

import numpy as np


def to_npy(array: np.ndarray) -> memoryview:
    """As `np.save` would write it, but in one copy, into memory that comes in huge pages."""
    header = io.BytesIO()
    described = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
    np.lib.format.write_array_header_1_0(header, described)
    data = np.empty(header.tell() + array.nbytes, np.uint8)
    data.data[: header.tell()] = header.getvalue()
    data[header.tell() :].view(array.dtype).reshape(array.shape)[...] = array
    return data.data


def from_npy(data: bytes) -> np.ndarray:
    array: np.ndarray = np.load(io.BytesIO(data), allow_pickle=False)
    return array
