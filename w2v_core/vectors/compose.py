"""A stand-in vector for a word that has none, from the parts of it that do."""

import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from w2v_core.vectors.table import VectorTable, lengths, unit

SHORTEST_PIECE = 3  # letters; `un` and `s` as words say nothing about `unbolts`
LONGEST_PIECE = 32
WORDS_PER_CHARACTER = 200  # a character stands for this many frequent words that contain it


class Composed(NamedTuple):
    """A word's own vector, or one that stands in for it.

    Attributes:
        vector: The vector.
        pieces: The words and characters that it was composed from; none for a word's own vector.
    """

    vector: np.ndarray
    pieces: tuple[str, ...]

    @property
    def is_composed(self) -> bool:
        """Whether the word has no vector of its own."""
        return bool(self.pieces)


def compose(table: VectorTable, word: str) -> Composed | None:
    """The mean of the known words within `word` and of its Chinese characters, if it has any.

    A character stands for the words that contain it, since alone it is often rare or means
    something else.

    Args:
        table: The known words.
        word: The word to compose. Its own vector is never used, so known words can test the method.
    """
    word = table.normalized(word)
    parts = [(piece, [table.key_to_index[piece]]) for piece in _known_pieces(table, word)]
    parts += [(char, _rows_containing(table, char, word)) for char in word if _is_ideograph(char)]
    parts = [(piece, rows) for piece, rows in parts if rows]
    if not parts:
        return None
    direction = unit(np.sum([unit(unit(table.vectors[rows]).sum(0)) for _, rows in parts], axis=0))
    length = np.mean([lengths(table.vectors[rows]).mean() for _, rows in parts])
    return Composed(direction * length, tuple(dict.fromkeys(piece for piece, _ in parts)))


def _known_pieces(table: VectorTable, word: str) -> Iterator[str]:
    """The keys within `word`, other than itself, that are not inside a longer one."""
    covered = 0
    for start in range(len(word)):
        for end in range(min(len(word), start + LONGEST_PIECE), max(start, covered), -1):
            piece = word[start:end]
            has_meaning = len(piece) >= SHORTEST_PIECE or _is_ideograph(piece[0])
            if has_meaning and piece != word and piece in table.key_to_index:
                covered = end
                yield piece
                break


def _rows_containing(table: VectorTable, char: str, word: str) -> list[int]:
    keys = enumerate(table.index_to_key)
    rows = (row for row, key in keys if isinstance(key, str) and char in key and key != word)
    return list(islice(rows, WORDS_PER_CHARACTER))


def _is_ideograph(char: str) -> bool:
    return unicodedata.name(char, "").startswith("CJK UNIFIED")
