"""Cuts UTF-8 text into chunks, at places that none of the tokenizer's rules looks across.

Any such cut may be left out, and the tokens are the same. Each is here because it leaves most
chunks a plain word, which needs no rule, or a bit of punctuation that recurs.
"""

from collections.abc import Iterable
from functools import reduce
from operator import ior

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from w2v_core.text.alphabet import HAN
from w2v_core.text.utf8 import NEWLINE, SPACE, is_between, strings_at

LONGEST_ABBREVIATION = 4  # letters; a full stop after more than these ends a sentence
_BLOCK = 2**17  # bytes, whose masks stay in the cache
_MARKS = b',:;()"'  # which are part of no word that has a letter beside them
_COMMON_HAN = 0xE5, 0xE9  # first bytes; those of 0xE4 are from U+4E00 on
_BESIDE_OTHER_SCRIPTS = regex.compile(f"(?<=(?!{HAN}).){HAN}|{HAN}(?=(?!{HAN}).)")


class Chunker:
    def __init__(self, mixed_words: Iterable[str]) -> None:
        """`mixed_words` are those, such as a股, in which Chinese goes on in another script."""
        self._is_junction = np.zeros(2**16, bool)
        for char in (char for word in mixed_words for char in _BESIDE_OTHER_SCRIPTS.findall(word)):
            self._is_junction[min(ord(char), 2**16 - 1)] = True

    def __call__(self, data: np.ndarray, whole: np.ndarray) -> tuple[pa.StringArray, np.ndarray]:
        """The distinct chunks, and the text as their ids. A newline ends the text.

        `whole` has a row with the start and stop of each span that is to be one chunk.
        """
        is_cut = np.ones(len(data) + 1, bool)  # before each byte, and after the last
        for start in range(0, len(data), _BLOCK):
            before = min(start, LONGEST_ABBREVIATION + 1)
            cuts = _cuts_in_latin(data[start - before : start + _BLOCK + 2])[before:][:_BLOCK]
            is_cut[start + 1 : start + 1 + len(cuts)] = cuts
        is_cut[self._cuts_around_chinese(data)] = True
        for start, stop in whole.tolist():
            is_cut[start:stop] = False
        is_cut[whole] = True
        # A space stays with the chunk before it until they are distinct, which saves a copy.
        spaced = strings_at(data, np.flatnonzero(is_cut)).dictionary_encode()
        return pc.ascii_rtrim(spaced.dictionary, " "), spaced.indices.to_numpy()

    def _cuts_around_chinese(self, data: np.ndarray) -> np.ndarray:
        starts = is_between(data, *_COMMON_HAN)
        starts[:-1] |= (data[:-1] == 0xE4) & (data[1:] >= 0xB8)
        if not starts.any():
            return np.zeros(0, np.intp)
        # A character takes three bytes, so a run begins and ends where this differs from 3 back.
        edges = np.flatnonzero(starts != np.roll(starts, 3))
        firsts, stops = edges[starts[edges]], edges[~starts[edges]]
        # What lies between two runs is cut off both or neither, so that a mixed word keeps both.
        is_free = ~self._is_junction[_code_at(data, firsts)]
        is_free &= np.roll(~self._is_junction[_code_at(data, stops - 3)], 1)
        before, after = data[firsts - 1], data.take(stops, mode="clip")
        firsts = firsts[is_free & ((before < 0x80) | _is_punctuation(data, firsts - 3))]
        # A letter stays: `中a.` ends a sentence, but `a.` is an initial.
        can_follow = ((after < 0x80) & ~_is_letter(after)) | _is_punctuation(data, stops)
        return np.append(firsts, stops[np.roll(is_free, -1) & can_follow])


def _cuts_in_latin(data: np.ndarray) -> np.ndarray:
    """For each byte but the first, whether to cut before it."""
    is_letter, is_space, is_newline = _is_letter(data), data == SPACE, data == NEWLINE
    is_mark = reduce(ior, (data == mark for mark in _MARKS))
    is_mark[1:-1] |= (data[1:-1] == ord("-")) & is_letter[:-2] & is_letter[2:]
    is_full_stop = (data == ord(".")) & np.roll(is_space | is_newline, -1)
    for back in range(1, LONGEST_ABBREVIATION + 2):
        is_full_stop[back:] &= is_letter[:-back]
    is_full_stop[: LONGEST_ABBREVIATION + 1] = False
    cuts = (is_space | is_newline)[:-1] | (is_newline | is_full_stop)[1:]
    return np.asarray(cuts | (is_letter[:-1] & is_mark[1:]) | (is_mark[:-1] & is_letter[1:]))


def _is_letter(data: np.ndarray) -> np.ndarray:
    return is_between(data | 0x20, ord("a"), ord("z"))


def _is_punctuation(data: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Whether a dash, a curly quote or a Chinese mark, such as 。 or 《, starts at each place."""
    codes = _code_at(data, places)
    is_mark = is_between(codes, 0x2010, 0x201F) | is_between(codes, 0x3008, 0x3011)
    is_mark |= is_between(codes, 0x3001, 0x3002)
    return np.asarray(is_mark & (data.take(places, mode="clip") >> 4 == 0xE))


def _code_at(data: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The code point of the character at each place, if that takes three bytes."""
    first, second, third = (data.take(places + k, mode="clip").astype(np.uint16) for k in range(3))
    return np.asarray(first << 12 | (second & 0x3F) << 6 | third & 0x3F)
