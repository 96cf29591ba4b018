"""Keys as the cells of a CSV or TSV file, which someone may open in a spreadsheet."""

import re

from w2v_core.vectors.table import Key

_SIGN = "[-=+@－＝＋＠﹣﹦﹢﹫]"
# Spreadsheets may skip spaces and quotes. Counting apostrophes too makes `as_text` reversible.
_FORMULA = re.compile(rf"""[\s'"]*(?:{_SIGN}|[\t\r\n])""")
_INNER_FORMULA = re.compile(rf"[,;\t] *{_SIGN}")  # a cell of its own under another separator


def as_text(key: Key) -> str:
    """Puts an apostrophe before a key that a spreadsheet would run as a formula."""
    return f"'{key}" if isinstance(key, str) and _FORMULA.match(key) else str(key)


def cell(key: Key, delimiter: str) -> str:
    """Before Python 3.13 the csv module leaves a carriage return unquoted."""
    text = as_text(key)
    if any(mark in text for mark in (delimiter, '"', "\r", "\n")) or _INNER_FORMULA.search(text):
        return '"' + text.replace('"', '""') + '"'
    return text
