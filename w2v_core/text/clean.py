"""Removes what is not language from a paragraph, and normalises the rest.

Each rule first looks for a substring, which costs far less than its pattern, so that clean
paragraphs, the great majority, pass quickly.
"""

import html
import re
from collections import Counter

from w2v_core.config import Settings
from w2v_core.text.hidden import strip_hidden
from w2v_core.text.normalize import Normalizer, Rule

# Crawls escape twice, and lose the semicolon or the ampersand of the commonest entities.
_ENTITY = re.compile(
    r"&(?:amp;)*(#\d{1,7};|#x[\da-f]{1,6};|[a-z][a-z\d]{1,30};|nbsp|(?:quot|amp|lt|gt)(?![a-z]))"
    r"|(?<![a-z])(nbsp);?",
    re.IGNORECASE,
)
# Attributes need an equals sign, which tells a tag from `a<b and c>d`.
_TAG = re.compile(r"</?([a-z][\w:-]*)(?:\s[^<>=]*=[^<>]*)?\s*/?>|<!doctype[^<>]*>", re.I | re.ASCII)
_INLINE_TAGS = frozenset({"b", "i", "u", "em", "strong", "font", "mark", "wbr"})
_URL = re.compile(r"\b(?:(?:https?|ftp)://|www\.)[!#-&*-;=?-~]*[\w/=#]", re.I | re.ASCII)
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", re.ASCII)
# UTF-8 that was read as Windows-1252 can be repaired.
MISREAD_STARTS = "Â", "ô"  # the first and last character that it can start with
_MISREAD = re.compile("[Â-ô][\x80-¿ŒœŠšŸŽžƒˆ˜–—‘’‚“”„†‡•…‰‹›€™]")
# These cannot: the replacement character, it and uninitialised memory read as GBK, private use.
_LOST = re.compile("[\ufffd\ue000-\uf8ff]+|锟斤拷|锘[匡縗]|烫{3,}|屯{3,}")
LOST_MARKS = "\ufffd锟锘烫屯"
_SUSPECT = re.compile(f"[{'-'.join(MISREAD_STARTS)}\ue000-\uf8ff{LOST_MARKS}]")


def strip_mojibake(text: str) -> str:
    if text.isascii() or not _SUSPECT.search(text):
        return text
    if _MISREAD.search(text):
        import ftfy

        text = ftfy.fix_encoding(text)
    return _LOST.sub(" ", text)


def strip_html(text: str) -> str:
    if "&" in text or "nbsp" in text:
        text = _ENTITY.sub(_decode_entity, text)
    if "<" in text:
        text = _TAG.sub(_replace_tag, strip_hidden(text))
    return text


def _decode_entity(entity: re.Match[str]) -> str:
    return html.unescape(f"&{entity[1] or entity[2]}")


def _replace_tag(tag: re.Match[str]) -> str:
    return "" if (tag[1] or "").lower() in _INLINE_TAGS else " "


def strip_urls(text: str) -> str:
    return _URL.sub(" ", text)


def strip_emails(text: str) -> str:
    return _EMAIL.sub(" ", text)


# The rules that remove markup, each with its hints: it changes no text that lacks them all.
REMOVALS: dict[Rule, tuple[str, ...]] = {
    strip_html: ("<", "&", "nbsp"),
    strip_urls: ("://", "ww.", "WW."),
    strip_emails: ("@",),
}


class Cleaner:
    """Applies the rules that are switched on, and counts what each one changed."""

    def __init__(self, settings: Settings) -> None:
        self._normalize = Normalizer(settings)
        self._repairs: list[Rule] = [strip_mojibake] if settings.strip_mojibake else []
        self._removals = [rule for rule in REMOVALS if getattr(settings, rule.__name__)]
        self.changed: Counter[str] = Counter()
        self.removed: Counter[str] = Counter()  # characters

    def __call__(self, paragraph: str) -> str:
        # Normalising would destroy the evidence of mojibake, but uncovers full-width markup.
        return self._strip(self._normalize(self._apply(self._repairs, paragraph)))

    def _strip(self, normal: str) -> str:
        stripped = self._apply(self._removals, normal)
        return normal if stripped == normal else self._normalize(stripped)

    def _apply(self, rules: list[Rule], text: str) -> str:
        for rule in rules:
            hints = REMOVALS.get(rule, ("",))
            if any(map(text.__contains__, hints)) and (result := rule(text)) != text:
                self.changed[rule.__name__] += 1
                self.removed[rule.__name__] += len(text) - len(result)
                text = result
        return text
