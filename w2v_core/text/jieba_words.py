"""The words of jieba's dictionary, which rjieba shares."""

from functools import cache
from importlib.metadata import distribution

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from w2v_core.text.alphabet import HAN
from w2v_core.text.arrow_text import matches


@cache
def _entries() -> pa.Table:
    return csv.read_csv(
        str(distribution("jieba").locate_file("jieba/dict.txt")),
        csv.ReadOptions(column_names=["word", "frequency", "tag"], use_threads=False),
        csv.ParseOptions(delimiter=" "),
    )


def mixed_entries() -> dict[str, int]:
    """The words that are not all Chinese, such as A股 and C++, with their frequencies."""
    entries = _entries()
    mixed = entries.filter(~matches(entries["word"], f"^{HAN}+$"))
    return dict(zip(mixed["word"].to_pylist(), mixed["frequency"].to_pylist(), strict=True))


def parts_of_speech(words: pa.Array) -> pa.Array:
    """jieba's tag for each word, such as `n` or `v`. It is empty for a word that jieba lacks."""
    entries = _entries()
    found = entries.filter(pc.is_in(entries["word"], words))
    return found["tag"].take(pc.index_in(words, found["word"])).fill_null("")
