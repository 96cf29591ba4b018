"""A shard of paragraphs as one run of bytes, and how places and passages are measured."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from w2v_core.text.utf8 import end_to_end

# About 20 words of English or of Chinese. Shorter repeats are the ordinary phrases of a language.
SHORTEST_PASSAGE = 120  # bytes
ANCHOR = 48  # bytes; rare enough that two texts seldom share one by chance

# An address is a shard's number and then a byte within it, so earlier text has a smaller one.
PLACE_BITS = 32
PLACE = (1 << PLACE_BITS) - 1

LoadShard = Callable[[int], "TextShard"]  # by its number


class TextShard:
    """Paragraph `i` is `data[offsets[i]:offsets[i + 1]]`, in UTF-8 and with a closing newline."""

    def __init__(self, table: pa.Table) -> None:
        self.paragraphs = table["text"].combine_chunks()
        data, offsets = end_to_end(self.paragraphs, "\n")
        self.data, self.offsets = data.tobytes(), offsets.astype(np.int64)

    def rows_at(self, places: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.offsets, places, side="right") - 1

    def span_of(self, row: int) -> slice:
        """Where a paragraph is, without its newline."""
        return slice(self.offsets[row], self.offsets[row + 1] - 1)
