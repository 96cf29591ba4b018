"""Sets aside the scripts, style sheets and comments that cutting text into lines would hide from
the cleaner, which sees one line at a time. A tag that spans lines is put on one."""

import re
from collections.abc import Iterable, Iterator

from pipelines.readers import limits
from pipelines.readers.pieces import SetAside
from w2v_core.config import Settings
from w2v_core.text.hidden import OPENING, Tag, has_code, hidden_spans, is_markup
from w2v_core.text.multiline import ends_inside_tag, strip_from_record, strip_spans

SCRIPT = "script, style or comment"
LONGEST_IN_LINES = 4 * limits.MB  # characters that wait for a closing tag
_LINE_END = re.compile(r"[ \t]*(?:\n|\Z|<|&lt;)")


class Scripts:
    def __init__(self, settings: Settings) -> None:
        self._is_on = settings.is_raw_text and settings.strip_html
        self.found: list[str] = []

    def set_aside(self, place: str) -> Iterator[SetAside]:
        """What was taken out since the last call."""
        found, self.found = self.found, []
        return (SetAside(place, SCRIPT, text) for text in found)

    def out_of_record(self, text: str) -> str:
        is_one_piece = len(text) <= limits.PIECE_CHARS and "\n" not in text and "\r" not in text
        if is_one_piece or not self._is_on:
            return text
        text, removed = strip_from_record(text)
        self.found += removed
        return text

    def out_of_lines(self, stretches: Iterable[str]) -> Iterator[str]:
        """For a file in which nothing says where a page ends. Lines keep their numbers."""
        pending = ""
        for stretch in stretches:
            pending += stretch
            spans = list(hidden_spans(pending, _is_laid_out_as_markup)) if self._is_on else []
            is_open = self._is_on and ends_inside_tag(pending)
            is_open |= not all(closing for _, closing in spans)
            if not is_open or len(pending) > LONGEST_IN_LINES:
                yield self._cut(pending, spans)
                pending = ""
        if pending:
            yield self._cut(pending, spans)

    def _cut(self, text: str, spans: Iterable[tuple[Tag, Tag | None]]) -> str:
        if self._is_on:
            text, removed = strip_spans(text, spans)
            self.found += removed
        return text


def _is_laid_out_as_markup(opening: Tag, closing: Tag | None) -> bool:
    """A manual may name `<script>` on one page and `</script>` on the next, amid its sentences."""
    text, is_in_long_line = opening.string, not opening.string.endswith("\n")
    if closing is None:
        return is_in_long_line or _borders_a_line(opening) or has_code(opening, None)
    if text.find("\n", opening.end(), closing.start()) < 0:
        return is_markup(opening, closing)
    again = OPENING.search(text, opening.end(), closing.start())
    is_reopened = again and again[1] == opening[1] and _borders_a_line(again)
    is_laid_out = _borders_a_line(opening) and _borders_a_line(closing)
    return (is_laid_out or has_code(opening, closing)) and not is_reopened


def _borders_a_line(tag: Tag) -> bool:
    """Whether the tag is at the start or end of a line, or is next to another tag."""
    before = tag.string[max(tag.start() - 80, 0) : tag.start()].rstrip(" \t")
    return before[-1:] in ("", "\n", ">") or bool(_LINE_END.match(tag.string, tag.end()))
