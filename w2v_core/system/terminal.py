"""Users' keys and text, made unable to steer a terminal or to break a line into other columns."""

import json
import re
import sys
from collections.abc import Iterable
from typing import Any

# Controls, line separators, overrides of direction, and the surrogates that UTF-8 cannot hold.
_STEERING = "\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_MARKS = (
    "\u061c\u200e\u200f"  # of direction. Arabic and Hebrew words have them, so data keeps them.
)
_IN_DATA, _ON_SCREEN = re.compile(f"[{_STEERING}]"), re.compile(f"[{_STEERING}{_MARKS}]")
_IN_MESSAGE = re.compile(f"(?![\n\t]){_ON_SCREEN.pattern}")
_ESCAPE = re.compile(r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4})")


def printable(cell: str) -> str:
    """For stdout. Controls are escaped in a pipe too, since `| head` ends on a terminal."""
    if cell.isprintable():
        return cell
    return (_ON_SCREEN if sys.stdout.isatty() else _IN_DATA).sub(_escape, cell)


def unescaped(cell: str) -> str:
    """Undoes `printable`, so that what one command prints can be given to the next."""
    return _ESCAPE.sub(lambda escape: chr(int(escape[0][2:], 16)), cell)


def print_row(*cells: object) -> None:
    sys.stdout.write("\t".join(printable(str(cell)) for cell in cells) + "\n")


def print_lines(lines: Iterable[str]) -> None:
    """`print_row` of each, in one write."""
    sys.stdout.write("\n".join([*map(printable, lines), ""]))


def printable_message(message: str) -> str:
    """For stderr. A message may have several lines."""
    return _IN_MESSAGE.sub(_escape, message)


def printable_json(value: Any, indent: int | None = None) -> str:
    """JSON's own escapes lose nothing, and other text stays readable."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return _IN_MESSAGE.sub(lambda character: f"\\u{ord(character[0]):04x}", text)


def _escape(character: re.Match[str]) -> str:
    code = ord(character[0])
    return f"\\x{code:02x}" if code < 256 else f"\\u{code:04x}"
