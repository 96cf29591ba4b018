"""Many strings as one array of UTF-8 bytes, which NumPy searches at the speed of memory."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

NEWLINE, SPACE = b"\n "


def end_to_end(strings: pa.StringArray, ending: str) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of all the strings, each followed by `ending`, and their offsets."""
    _, offsets, data = pc.binary_join_element_wise(strings, "", ending).buffers()
    offsets = np.frombuffer(offsets, np.int32, len(strings) + 1)
    return np.frombuffer(data, np.uint8, offsets[-1]), offsets


def strings_at(data: np.ndarray, offsets: np.ndarray) -> pa.StringArray:
    """Without copying `data`. No offset may be inside a character."""
    buffers = pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)
    return pa.StringArray.from_buffers(len(offsets) - 1, *buffers)


def occurrences(data: np.ndarray, ascii_text: str) -> np.ndarray:
    """Every place at which `ascii_text` starts."""
    starts = max(len(data) - len(ascii_text) + 1, 0)
    is_match = np.ones(starts, bool)
    for step, byte in enumerate(ascii_text.encode()):
        is_match &= data[step : step + starts] == byte
    return np.flatnonzero(is_match)


def is_between(codes: np.ndarray, lowest: int, highest: int) -> np.ndarray:
    """In one comparison: an unsigned code below `lowest` wraps round to a huge one."""
    return codes - lowest <= highest - lowest
