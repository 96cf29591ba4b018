"""What may be a key: whatever comes back equal from a saved model."""

from typing import Any

import numpy as np

from w2v_core.errors import UserError

SCALARS = (str, int, float, bytes, type(None))


def plain(token: Any) -> Any:
    """`token` as an equal value of Python's own types. Refuses one that has none."""
    if type(token) is str or type(token) is int:  # nearly always
        return token
    if isinstance(token, str):
        return str.__str__(token)  # an enum's own `__str__` would give its name
    if isinstance(token, tuple):
        return tuple(map(plain, token))
    is_time = isinstance(token, np.datetime64 | np.timedelta64)  # its item may be a bare int
    value = token.item() if isinstance(token, np.generic) and not is_time else token
    if not isinstance(value, SCALARS):
        raise UserError(
            f"The token {token!r} is a {type(token).__name__}, which a model cannot save. Use "
            "strings, numbers, bytes or tuples of them, as with `str(token)`."
        )
    if value != value:
        raise UserError("A token is NaN, which equals no key. Drop or fill the missing values.")
    return value


def to_json(key: Any) -> Any:
    """A tuple becomes a list, and bytes an object."""
    if isinstance(key, tuple):
        return [to_json(part) for part in key]
    if isinstance(key, bytes):
        return {"hex": key.hex()}
    return key if isinstance(key, SCALARS) else plain(key)


def from_json(stored: Any) -> Any:
    if isinstance(stored, list):
        return tuple(map(from_json, stored))
    return bytes.fromhex(stored["hex"]) if isinstance(stored, dict) else stored
