"""Finds what a browser would not show: scripts, style sheets and comments."""

import re
from collections.abc import Callable, Iterator

from w2v_core.text.alphabet import HAN

# Feeds and JSON fields often hold their HTML escaped, once or twice.
_LT, _GT = "[<&](?:(?<=<)|(?<=&)(?:amp;)?lt;)", "(?:>|&(?:amp;)?gt;)"
OPENING = re.compile(rf"{_LT}(?:(?ai:(script|style))(?:\s(?:(?!{_LT})[^>])*?)?{_GT}|!--)")
_CLOSINGS = {
    "script": re.compile(rf"{_LT}/(?ai:script)\s*{_GT}"),
    "style": re.compile(rf"{_LT}/(?ai:style)\s*{_GT}"),
    "": re.compile(f"--{_GT}"),
}
_SENTENCE_GOES_ON = re.compile(rf" [a-zA-Z]| ?{HAN}|[`'\",.]")
_CODE, _CODE_REACH = re.compile(r"\w ?(?:\{|=(?!\"[^\"]*\"\s*>))|\(\)|\);"), 80  # characters

Tag = re.Match[str]


def occurs(pattern: re.Pattern[str], text: str, first_characters: str) -> bool:
    """Like `search`, and many times faster where those characters are rare."""
    for first in first_characters:
        at = text.find(first)
        while at >= 0:
            if pattern.match(text, at):
                return True
            at = text.find(first, at + 1)
    return False


def is_markup(opening: Tag, closing: Tag | None) -> bool:
    """Prose mentions `<script>` too. So what is never closed, or goes on as a sentence does, counts
    only if code follows."""
    if closing and not (opening[1] and _SENTENCE_GOES_ON.match(opening.string, opening.end())):
        return True
    return has_code(opening, closing)


def has_code(opening: Tag, closing: Tag | None) -> bool:
    stop = min(opening.end() + _CODE_REACH, closing.start() if closing else len(opening.string))
    return bool(opening[1] and _CODE.search(opening.string, opening.end(), stop))


def hidden_spans(
    text: str, is_markup: Callable[[Tag, Tag | None], bool] = is_markup
) -> Iterator[tuple[Tag, Tag | None]]:
    """Each opening tag that `is_markup` accepts, with its closing tag if it has one."""
    if not occurs(OPENING, text, "<&"):
        return
    position = 0
    closings: dict[str, Tag | None] = {}  # the next of each kind, so that no search is repeated
    while opening := OPENING.search(text, position):
        kind, position = (opening[1] or "").lower(), opening.end()
        closing = closings.get(kind)
        if kind not in closings or (closing and closing.start() < position):
            closing = closings[kind] = _CLOSINGS[kind].search(text, position)
        if is_markup(opening, closing):
            yield opening, closing
            position = (closing or opening).end()


def strip_hidden(text: str) -> str:
    shown, position = [], 0
    for opening, closing in hidden_spans(text):
        shown.append(text[position : opening.start()])
        if not closing:  # a page that was cut short
            return " ".join(shown)
        position = closing.end()
    return " ".join([*shown, text[position:]])
