"""A corpus as a caller gives it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pyarrow as pa


class Source(NamedTuple):
    """With neither field set, it is the corpus that the folder was last given."""

    urls: Sequence[str] = ()  # of files, folders or globs
    data: "pa.Table | None" = None  # from a Python program's memory
