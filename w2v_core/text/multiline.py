"""Markup that spans lines.

The cleaner sees one line at a time, so it would take the middle of a script for text. These steps
run before a text is split into lines. They keep every line break, so lines keep their numbers.
"""

import re
from collections.abc import Iterable

from w2v_core.text.hidden import Tag, hidden_spans, occurs

_TAG = re.compile(r"""<[a-zA-Z][\w:-]*+(?:\s++[\w:-]++=(?:"[^"<>]*"|'[^'<>]*'|[^\s<>]+))++\s*/?>""")
_TAG_SO_FAR = re.compile(
    r"""<[a-zA-Z][\w:-]*+(?:\s++[\w:-]++=(?:"[^"<>]*+"?|'[^'<>]*+'?|[^\s<>]++))*+\s*+"""
)
_LONGEST_TAG = 4096  # characters


def ends_inside_tag(text: str) -> bool:
    """Whether the next line may complete a tag that `text` has begun."""
    start = text.rfind("<", -_LONGEST_TAG)
    return start >= 0 and bool(_TAG_SO_FAR.fullmatch(text, start))


def strip_from_record(text: str) -> tuple[str, list[str]]:
    """A whole document without its scripts, style sheets and comments, and what was removed.

    One that is never closed takes the rest of the text with it: the page was cut short.
    """
    spans, rest = list(hidden_spans(text)), []
    if unclosed := next((opening for opening, closing in spans if not closing), None):
        text, rest = text[: unclosed.start()], [text[unclosed.start() :]]
        spans = [span for span in spans if span[0].start() < len(text)]
    text, removed = strip_spans(text, spans)
    return text, rest + removed


def strip_spans(text: str, spans: Iterable[tuple[Tag, Tag | None]]) -> tuple[str, list[str]]:
    """`text` without those `spans` that are closed, and what was removed.

    Any other tag that spans lines is put on one, where the cleaner will find it.
    """
    shown, removed, position = [], [], 0
    for opening, closing in spans:
        if closing:
            removed.append(hidden := text[opening.start() : closing.end()])
            shown += [text[position : opening.start()], " " + "\n" * hidden.count("\n")]
            position = closing.end()
    text = "".join([*shown, text[position:]])
    return _TAG.sub(_on_one_line, text) if occurs(_TAG, text, "<") else text, removed


def _on_one_line(tag: Tag) -> str:
    lines = tag[0].splitlines()
    return " ".join(lines) + "\n" * (len(lines) - 1)
