"""Keys as the cells of a CSV or TSV file, which someone may open in a spreadsheet."""

import re

from w2v_core.vectors.table import Key

_SIGN = "[-=+@－＝＋＠﹣﹦﹢﹫]"
# A spreadsheet may skip spaces and quotes before a formula. A key that already has an apostrophe
# there gets another, so that removing one always gives the key back.
_FORMULA = re.compile(rf"""[\s'"]*(?:{_SIGN}|[\t\r\n])""")
# If the spreadsheet guesses another separator, this would start a cell of its own.
_INNER_FORMULA = re.compile(rf"[,;\t] *{_SIGN}")


def as_text(key: Key) -> str:
    """Puts an apostrophe before a key that a spreadsheet would run as a formula."""
    return f"'{key}" if isinstance(key, str) and _FORMULA.match(key) else str(key)


def cell(key: Key, delimiter: str) -> str:
    """A key as a quoted cell. Before Python 3.13, `csv` leaves a carriage return unquoted."""
    text = as_text(key)
    if any(mark in text for mark in (delimiter, '"', "\r", "\n")) or _INNER_FORMULA.search(text):
        return '"' + text.replace('"', '""') + '"'
    return text
